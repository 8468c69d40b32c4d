package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"assay/engine/run"
)

// maxAttestFaults is how many passing faults fail an attestation: some four hours' worth at the default lease.
const maxAttestFaults = 14

// attester works the attestations of one kind of run.
type attester struct {
	river.WorkerDefaults[attestArgs]
	*worker
	kind Kind
}

// addAttester sets config up to attest, and returns nil where no kind can be attested.
func (w *worker) addAttester(config *river.Config) *attester {
	i := slices.IndexFunc(w.Kinds, func(k Kind) bool { return k.Attest != nil })
	if i < 0 {
		return nil
	}
	a := &attester{worker: w, kind: w.Kinds[i]}
	river.AddWorker(config.Workers, a)
	config.Queues[attestQueue] = river.QueueConfig{MaxWorkers: 1}
	return a
}

// Work takes turns with every other process, since all sign with one key and so share its nonces.
func (w *attester) Work(ctx context.Context, job *river.Job[attestArgs]) error {
	var again time.Duration
	err := w.store.alone(ctx, attestQueue, func() (err error) {
		again, err = w.advance(ctx, &attestation{store: w.store, runID: job.Args.RunID, jobID: job.ID})
		return err
	})
	if err != nil && !errors.Is(err, ErrNotFound) {
		w.store.log.Warn("cannot work on an attestation", "run", job.Args.RunID, "error", err)
		again = w.Lease / 15
	}
	if again > 0 {
		return river.JobSnooze(again)
	}
	return nil
}

// advance makes one attempt, and returns how long to wait before another if one is due.
func (w *attester) advance(ctx context.Context, a *attestation) (again time.Duration, err error) {
	r, err := w.store.Get(ctx, a.runID)
	if err != nil {
		return 0, err
	}
	var stillWanted bool
	err = w.store.pool.QueryRow(ctx, `select faults, signed, `+wanted+` from attestations`+held, r.ID, r.ReportHash, a.jobID).Scan(&a.faults, &a.signed, &stillWanted)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	} else if err != nil {
		return 0, err
	} else if !stillWanted {
		return 0, a.change(ctx, `delete from attestations`+held+` and not `+wanted)
	}
	report, err := w.store.Report(ctx, r.ID)
	if err != nil {
		return 0, err
	}

	limited, cancel := context.WithTimeoutCause(ctx, w.TimeLimit, fmt.Errorf("the chain was %w: no block took the transaction in time", run.ErrUnavailable))
	defer cancel()
	made, fault := w.kind.Attest(limited, run.Record{Kind: r.Kind, ReportHash: r.ReportHash, Report: report}, a.journal())
	if fault == nil {
		w.store.log.Info("run attested", "run", r.ID, "uid", made.UID)
		return 0, a.change(ctx, `update attestations set status = 'attested', failure = '', uid = $4, transaction = $5, attester = $6, url = $7`+held,
			made.UID, made.Transaction, made.Attester, made.URL)
	}
	status := "failed"
	if errors.Is(fault, run.ErrUnavailable) && a.faults+1 < maxAttestFaults {
		status, again = "pending", w.Lease/15<<a.faults
	}
	// A worker that is stopping stores nothing here, and its job comes back.
	if err := a.change(ctx, `update attestations set status = $4, failure = $5, faults = faults + 1`+held, status, storable(fault.Error(), 1000)); err != nil {
		return 0, err
	}
	w.store.log.Warn("cannot attest a run", "run", r.ID, "status", status, "reason", fault)
	return again, nil
}

// keepUp queues the attestations that lack a job. Failed ones get another try when a worker
// starts, since that is how an operator's new key or endpoint arrives.
func (w *attester) keepUp(ctx context.Context) {
	for starting := true; ; starting = false {
		if err := w.requeue(ctx, starting); err != nil && ctx.Err() == nil {
			w.store.log.Warn("upkeep of attestations failed", "error", err)
		}
		if !sleep(ctx, w.Lease/6) {
			return
		}
	}
}

// requeue finds curated runs that were never attested, and attestations whose job was lost. A job
// that River calls running has lost its worker if no one holds the turn, which ends with its connection.
func (w *attester) requeue(ctx context.Context, failedToo bool) error {
	return w.store.inTurn(ctx, "requeue attestations", func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			select id from runs r where curated and kind = $1
				and not exists (select from attestations where run_id = r.id and report_hash = r.report_hash)
			union
			select run_id from attestations a join runs r on r.id = a.run_id and r.report_hash = a.report_hash
			where a.status <> 'attested' and case a.status when 'failed' then $2 else not exists (
				select from river_job j where j.id = a.job_id and j.finalized_at is null and case
					when j.state <> 'running' or j.attempted_at > now() - $3::interval then true
					else not pg_try_advisory_xact_lock(hashtextextended('assay ' || $4, 0)) end) end`,
			w.kind.Name, failedToo, w.Lease, attestQueue)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := w.store.queueAttestation(ctx, tx, id, false); err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		return nil
	})
}
