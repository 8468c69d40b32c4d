package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"assay/app/internal/settings"
	"assay/engine/run"
	"assay/jobs"
)

type listCommand struct {
	Kind   string `enum:",protocol-audit,certification,due-diligence" default:"" placeholder:"KIND" help:"Only protocol-audit, certification or due-diligence."`
	Status string `enum:",queued,running,complete,failed" default:"" placeholder:"STATUS" help:"Only queued, running, complete or failed."`
	Limit  uint16 `default:"50" help:"How many runs, newest first."`
	JSON   bool   `name:"json" help:"Print one JSON document."`
	settings.Database
}

type listedRun struct {
	ID         string      `json:"id"`
	Kind       run.Kind    `json:"kind"`
	Status     jobs.Status `json:"status"`
	Title      string      `json:"title"`
	Visibility string      `json:"visibility"`
	Curated    bool        `json:"curated"`
	Slug       string      `json:"slug,omitzero"`
	CreatedAt  time.Time   `json:"createdAt"`
	Attempts   int         `json:"attempts"`
	Verdict    string      `json:"verdict,omitzero"`
	ReportHash string      `json:"reportHash,omitzero"`
	Failure    string      `json:"failure,omitzero"`
}

func (l *listCommand) Run(ctx context.Context, c *console) error {
	return withStore(ctx, c, l.Database, func(store *jobs.Store) error {
		runs, err := store.Latest(ctx, run.Kind(l.Kind), jobs.Status(l.Status), int(l.Limit))
		if err != nil {
			return err
		}
		listed := []listedRun{}
		rows := [][]string{{"ID", "KIND", "STATUS", "ACCESS", "SUBMITTED (UTC)", "TITLE", "RESULT"}}
		for _, r := range runs {
			entry := listedRun{r.ID, r.Kind, r.Status, r.Title, "unlisted", r.Curated, r.Slug, r.CreatedAt.UTC(), r.Attempt, r.Verdict, r.ReportHash, r.Failure}
			if r.Public {
				entry.Visibility = "public"
			}
			access, result := entry.Visibility, cmp.Or(r.Verdict, r.Failure)
			if r.Curated {
				access = "curated"
			}
			if len(r.Progress) > 0 {
				result = r.Progress[len(r.Progress)-1].Message
			}
			listed = append(listed, entry)
			rows = append(rows, []string{
				r.ID, string(r.Kind), string(r.Status), access, entry.CreatedAt.Format("2006-01-02 15:04"), fmt.Sprintf("%.40s", r.Title), fmt.Sprintf("%.80s", result),
			})
		}
		switch {
		case l.JSON:
			return c.json(map[string]any{"runs": listed})
		case len(runs) == 0:
			c.notef("No runs.\n")
		default:
			c.table(rows)
		}
		return nil
	})
}

// storedRun is the argument of a command that acts on one stored run.
type storedRun struct {
	ID string `arg:"" help:"The run's id, or its link."`
	settings.Database
}

func (s storedRun) change(ctx context.Context, c *console, change func(store *jobs.Store, id string) error) error {
	// A pasted link holds a token, which must not be printed back.
	link, err := url.Parse(strings.TrimSpace(s.ID))
	if err != nil {
		return usageError("that is neither a run's id nor its link")
	}
	id := strings.ToLower(path.Base(link.Path))
	err = withStore(ctx, c, s.Database, func(store *jobs.Store) error { return change(store, id) })
	if errors.Is(err, jobs.ErrNotFound) {
		return errors.New("no run has that id; `assay list` shows them")
	}
	return err
}

type publishCommand struct {
	storedRun
	Slug     string `help:"A name for its address, such as my-protocol."`
	Reading  string `placeholder:"TEXT" help:"A sentence or two to show beside it."`
	Withdraw bool   `help:"Take it out of its gallery. It stays public."`
}

func (p *publishCommand) Run(ctx context.Context, c *console) error {
	return p.change(ctx, c, func(store *jobs.Store, id string) error {
		if p.Withdraw {
			return c.done(store.Withdraw(ctx, id), "Withdrew %s from its gallery.\n", id)
		}
		err := store.Publish(ctx, id, strings.ToLower(strings.TrimSpace(p.Slug)), strings.TrimSpace(p.Reading))
		return c.done(err, "Published %s: it is public and in its gallery.\n", id)
	})
}

type cancelCommand struct{ storedRun }

func (s *cancelCommand) Run(ctx context.Context, c *console) error {
	return s.change(ctx, c, func(store *jobs.Store, id string) error {
		return c.done(store.Cancel(ctx, id, "The site's operator cancelled it."), "Cancelled %s.\n", id)
	})
}

type deleteCommand struct{ storedRun }

func (s *deleteCommand) Run(ctx context.Context, c *console) error {
	return s.change(ctx, c, func(store *jobs.Store, id string) error { return c.done(store.Delete(ctx, id), "Deleted %s.\n", id) })
}

// done returns err, and prints a result if that is nil.
func (c *console) done(err error, format string, args ...any) error {
	if err == nil {
		c.printf(format, args...)
	}
	return err
}
