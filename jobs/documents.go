package jobs

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"assay/engine/run"
)

const (
	inputFolder    = "input"
	reportFolder   = "report"
	caseFolder     = "case"
	evidenceFolder = "evidence"
)

func (s *Store) document(ctx context.Context, id, folder, name string) (content []byte, err error) {
	err = s.pool.QueryRow(ctx, `select content from documents where run_id = $1 and folder = $2 and name = $3`,
		id, folder, storable(name, 1000)).Scan(&content)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotFound
	}
	return content, err
}

// Input returns what a run was asked to do, as its worker last fixed it.
func (s *Store) Input(ctx context.Context, id string) ([]byte, error) {
	return s.document(ctx, id, inputFolder, "")
}

// Report returns the exact bytes of a complete run's report.
func (s *Store) Report(ctx context.Context, id string) ([]byte, error) {
	return s.document(ctx, id, reportFolder, "")
}

// Case returns the exact bytes of one case.
func (s *Store) Case(ctx context.Context, id, caseID string) ([]byte, error) {
	return s.document(ctx, id, caseFolder, caseID)
}

// Record returns all that a complete run left behind.
func (s *Store) Record(ctx context.Context, r Run) (run.Record, error) { return s.record(ctx, r, "") }

// WithoutCases is Record without the cases, which can be most of its size.
func (s *Store) WithoutCases(ctx context.Context, r Run) (run.Record, error) {
	return s.record(ctx, r, caseFolder)
}

func (s *Store) record(ctx context.Context, r Run, skipped string) (run.Record, error) {
	record := run.Record{Kind: r.Kind, ReportHash: r.ReportHash, Cases: map[string]jsontext.Value{}, Evidence: map[string][]byte{}}
	var folder, name string
	var content []byte
	rows, _ := s.pool.Query(ctx, `select folder, name, content from documents where run_id = $1 and folder <> $2`, r.ID, skipped)
	_, err := pgx.ForEachRow(rows, []any{&folder, &name, &content}, func() error {
		switch folder {
		case reportFolder:
			record.Report = content
		case caseFolder:
			record.Cases[name] = content
		case evidenceFolder:
			record.Evidence[name] = content
		}
		return nil
	})
	if err == nil && record.Report == nil {
		err = ErrNotFound
	}
	return record, err
}

func putInput(ctx context.Context, tx pgx.Tx, id string, input []byte) error {
	_, err := tx.Exec(ctx, `
		insert into documents values ($1, $2, '', coalesce($3, ''::bytea))
		on conflict (run_id, folder, name) do update set content = excluded.content`, id, inputFolder, input)
	return err
}

func putRecord(ctx context.Context, tx pgx.Tx, id string, record run.Record) error {
	rows := [][]any{{id, reportFolder, "", []byte(record.Report)}}
	for name, content := range record.Cases {
		rows = append(rows, []any{id, caseFolder, name, []byte(content)})
	}
	for name, content := range record.Evidence {
		rows = append(rows, []any{id, evidenceFolder, name, append([]byte{}, content...)})
	}
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"documents"}, []string{"run_id", "folder", "name", "content"}, pgx.CopyFromRows(rows))
	return err
}
