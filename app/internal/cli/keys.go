package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"assay/app/internal/settings"
	"assay/jobs"
)

type keysCommand struct {
	Create createKeyCommand `cmd:"" help:"Make a key and print it, once."`
	List   listKeysCommand  `cmd:"" default:"withargs" help:"List the keys, without their secrets."`
	Revoke revokeKeyCommand `cmd:"" help:"End a key at once."`
}

type createKeyCommand struct {
	Name string `arg:"" help:"Who the key is for."`
	JSON bool   `name:"json" help:"Print one JSON document."`
	settings.Database
}

func (k *createKeyCommand) Run(ctx context.Context, c *console) error {
	return withStore(ctx, c, k.Database, func(store *jobs.Store) error {
		id, secret, err := store.CreateKey(ctx, strings.TrimSpace(k.Name))
		if err != nil {
			return err
		} else if k.JSON {
			return c.json(map[string]string{"id": id, "key": secret})
		}
		c.notef("Key %s follows. Only its hash is stored, so copy it now.\n", id)
		c.printf("%s\n", secret)
		return nil
	})
}

type listKeysCommand struct {
	JSON bool `name:"json" help:"Print one JSON document."`
	settings.Database
}

func (k *listKeysCommand) Run(ctx context.Context, c *console) error {
	return withStore(ctx, c, k.Database, func(store *jobs.Store) error {
		keys, err := store.Keys(ctx)
		if err != nil {
			return err
		} else if k.JSON {
			return c.json(map[string]any{"keys": keys})
		}
		rows := [][]string{{"ID", "CREATED", "STATE", "NAME"}}
		for _, key := range keys {
			state := "live"
			if key.RevokedAt != nil {
				state = "revoked " + key.RevokedAt.UTC().Format(time.DateOnly)
			}
			rows = append(rows, []string{key.ID, key.CreatedAt.UTC().Format(time.DateOnly), state, key.Name})
		}
		c.table(rows)
		return nil
	})
}

type revokeKeyCommand struct {
	ID string `arg:"" help:"The key's id, or the key itself."`
	settings.Database
}

func (k *revokeKeyCommand) Run(ctx context.Context, c *console) error {
	return withStore(ctx, c, k.Database, func(store *jobs.Store) error {
		id := strings.TrimSpace(k.ID)
		if found, err := store.KeyID(ctx, id); err == nil {
			id = found
		}
		err := store.RevokeKey(ctx, strings.ToLower(id))
		if errors.Is(err, jobs.ErrNotFound) {
			return errors.New("no key has that id; `assay keys list` shows them")
		}
		return c.done(err, "Revoked %s.\n", id)
	})
}
