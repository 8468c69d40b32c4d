package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Key is an API key without its secret.
type Key struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	CreatedAt time.Time  `json:"createdAt"`
	RevokedAt *time.Time `json:"revokedAt,omitzero"`
}

// CreateKey returns a new key's id and its secret, of which only a hash is stored.
func (s *Store) CreateKey(ctx context.Context, name string) (id, secret string, err error) {
	id, secret = newID(), keyPrefix+rand.Text()
	_, err = s.pool.Exec(ctx, `insert into api_keys (id, name, hash) values ($1, $2, $3)`, id, storable(name, 200), digest(secret))
	return id, secret, err
}

// Keys lists every key, oldest first.
func (s *Store) Keys(ctx context.Context) ([]Key, error) {
	rows, _ := s.pool.Query(ctx, `select id, name, created_at, revoked_at from api_keys order by created_at`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Key])
}

// RevokeKey ends the key with an id at once. Revoking it again changes nothing.
func (s *Store) RevokeKey(ctx context.Context, id string) error {
	done, err := s.pool.Exec(ctx, `update api_keys set revoked_at = coalesce(revoked_at, now()) where id = $1`, storable(id, 100))
	if err == nil && done.RowsAffected() == 0 {
		return ErrNotFound
	}
	return err
}

// KeyID returns the id of the live key with a secret.
func (s *Store) KeyID(ctx context.Context, secret string) (id string, err error) {
	err = s.pool.QueryRow(ctx, `select id from api_keys where hash = $1 and revoked_at is null`, digest(secret)).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotFound
	}
	return id, err
}
