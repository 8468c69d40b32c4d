package jobs

import (
	"context"

	"github.com/jackc/pgx/v5"

	"assay/engine/run"
)

// FollowUp is a kind of run that nobody submits: another run queues it as it completes.
// Follow-ups of one kind take turns.
type FollowUp struct {
	Kind
	// Plan returns the input of the follow-up to a record, or nil for none.
	Plan func(run.Record) ([]byte, error)
}

// maxFollowUps is how many of a kind may be unfinished. They are slow, so they take no place among the runs that people wait for.
const maxFollowUps = 30

// follow queues a follow-up in the transaction that completes its run, so that neither is stored without the other.
func (a *Attempt) follow(ctx context.Context, tx pgx.Tx, input []byte) error {
	if input == nil {
		return nil
	}
	id := newID()
	if queued, err := tx.Exec(ctx, `
		insert into runs (id, kind, lane, status, title, public, follows)
		select $1, $2, $2, 'queued', title, false, id from runs
		where id = $3 and (select count(*) from runs where finished_at is null and kind = $2) < $4`,
		id, a.kind.FollowUp.Name, a.id, maxFollowUps); err != nil || queued.RowsAffected() == 0 {
		return err
	}
	if err := putInput(ctx, tx, id, input); err != nil {
		return err
	}
	return a.store.enqueue(ctx, tx, id)
}

// FollowUp returns the follow-up of the run with an id.
func (s *Store) FollowUp(ctx context.Context, id string) (Run, error) {
	return first(s.runs(ctx, `where follows = $1`, id))
}
