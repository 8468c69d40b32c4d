package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"assay/engine/run"
)

// Example is a curated run that a release brings with it.
type Example struct {
	Slug, Title, Reading string
	// Input is what a visitor would submit to get this run.
	Input []byte
	// Record is called once for each release and database. It must need no network.
	Record func(context.Context) (run.Record, error)
	// ReportOnly says that the record has no cases and no evidence, so there is no bundle to offer.
	ReportOnly bool
}

// Seed stores a kind's examples unless this release has done so, in place of an earlier
// release's. An example keeps its id, and stays out of the gallery if the operator withdrew it.
// One that fails does not stop the others.
func (s *Store) Seed(ctx context.Context, kind Kind, release string, examples []Example) error {
	return s.alone(ctx, "seed", func() error {
		var failures []error
		slugs := []string{}
		for _, example := range examples {
			slugs = append(slugs, example.Slug)
			if err := s.seed(ctx, kind, release, example); err != nil {
				failures = append(failures, fmt.Errorf("seeding %s: %w", example.Slug, err))
			}
		}
		_, err := s.pool.Exec(ctx, `
			update runs set curated = false where curated and kind = $1 and seeded_by <> $2 and slug <> all($3)`, kind.Name, release, slugs)
		return errors.Join(append(failures, err)...)
	})
}

func (s *Store) seed(ctx context.Context, kind Kind, release string, example Example) error {
	// An operator's own run under the same slug wins.
	var settled bool
	if err := s.pool.QueryRow(ctx, `select exists (select from runs where kind = $1 and slug = $2 and coalesce(seeded_by, $3) = $3)`,
		kind.Name, example.Slug, release).Scan(&settled); err != nil || settled {
		return err
	}
	return s.keep(ctx, kind, &release, example)
}

// Curate stores a run that the operator made, in place of any with its slug. No release replaces it.
func (s *Store) Curate(ctx context.Context, kind Kind, example Example) error {
	return s.keep(ctx, kind, nil, example)
}

func (s *Store) keep(ctx context.Context, kind Kind, release *string, example Example) error {
	record, err := example.Record(ctx)
	if err != nil {
		return err
	}
	verdict, err := kind.Verdict(record.Report)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var id string
		if err := tx.QueryRow(ctx, `
			insert into runs (id, kind, slug, status, public, curated, finished_at, title, reading, seeded_by, verdict, report_hash, report_only)
			values ($1, $2, $3, 'complete', true, true, now(), $4, $5, $6, $7, $8, $9)
			on conflict (kind, slug) do update set title = $4, reading = $5, seeded_by = $6, verdict = $7, report_hash = $8, report_only = $9
			returning id`,
			newID(), kind.Name, example.Slug, example.Title, example.Reading, release, verdict, record.ReportHash, example.ReportOnly).Scan(&id); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `delete from documents where run_id = $1`, id); err != nil {
			return err
		}
		if err := putInput(ctx, tx, id, example.Input); err != nil {
			return err
		}
		return putRecord(ctx, tx, id, record)
	})
}
