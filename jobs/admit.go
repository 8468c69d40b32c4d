package jobs

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"assay/engine/run"
)

// Input is a submission that its kind has found valid.
type Input struct {
	Title string
	// Document is handed to the kind's Execute.
	Document []byte
	// Lane is empty, or names something that serves one run at a time, such as a remote chain.
	Lane string
	// Open marks a run that an agent plays from outside, through Append. It takes no Lane.
	Open bool
}

// Submission asks for a run.
type Submission struct {
	Input
	Kind       run.Kind
	Public     bool
	OwnerToken string
	// Visitor is who the run counts against.
	Visitor string
	// The caps on this visitor's runs a day, on those waiting or running, and on everyone's waiting runs. 0 is no cap.
	PerDay, Active, Waiting int
	// An open run expires after Idle without a move, and after Life in any case.
	Idle, Life time.Duration
}

// Refusal is the error for a request that a limit turned away.
type Refusal struct {
	// Limit is the limit's name in the API.
	Limit      string
	Reason     string
	RetryAfter time.Duration
}

func (r Refusal) Error() string { return r.Reason }

// The names of the limits that Submit enforces.
const (
	LimitDay    = "day"
	LimitActive = "active"
	LimitQueue  = "queue"
)

// turnover is a guess at how long it takes for some run to finish.
const turnover = 15 * time.Second

// Submit checks the caps, stores the run and enqueues its job, all or nothing. The error can be a Refusal.
func (s *Store) Submit(ctx context.Context, sub Submission) (Run, error) {
	if err := s.expire(ctx); err != nil {
		return Run{}, err
	}
	id := newID()
	var admitted Run
	err := s.inTurn(ctx, "admit", func(tx pgx.Tx) error {
		if sub.PerDay > 0 {
			day := Allowance{Name: LimitDay, Of: "runs a day", Count: sub.PerDay, Window: 24 * time.Hour}
			if err := day.spend(ctx, tx, sub.Visitor); err != nil {
				return err
			}
		}
		var active, waiting int
		if err := tx.QueryRow(ctx, `
			select count(*) filter (where visitor = $1), count(*) filter (where status = 'queued' and follows is null)
			from runs where finished_at is null`, sub.Visitor).Scan(&active, &waiting); err != nil {
			return err
		}
		if sub.Active > 0 && active >= sub.Active {
			return Refusal{LimitActive, fmt.Sprintf("You have reached the limit on runs waiting or running, which is %d.", sub.Active), turnover}
		}
		if sub.Waiting > 0 && waiting >= sub.Waiting {
			return Refusal{LimitQueue, fmt.Sprintf("The queue is full: its limit is %d waiting runs.", sub.Waiting), turnover}
		}
		if _, err := tx.Exec(ctx, `
			insert into runs (id, kind, status, title, public, owner_hash, view_hash, visitor, lane)
			values ($1, $2, 'queued', $3, $4, $5, $6, $7, nullif($8, ''))`,
			id, sub.Kind, storable(sub.Title, 200), sub.Public, digest(sub.OwnerToken), digest(viewToken(sub.OwnerToken, id, 0)), sub.Visitor, sub.Lane); err != nil {
			return err
		}
		if err := putInput(ctx, tx, id, sub.Document); err != nil {
			return err
		}
		var err error
		if sub.Open {
			err = open(ctx, tx, id, sub)
		} else {
			err = s.enqueue(ctx, tx, id)
		}
		if err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, selectRuns+`where id = $1`, id)
		admitted, err = pgx.CollectOneRow(rows, scanRun)
		return err
	})
	return admitted, err
}

// enqueue gives a run a new job. Any job that it had before will find nothing to do.
func (s *Store) enqueue(ctx context.Context, tx pgx.Tx, id string) error {
	inserted, err := s.queue.InsertTx(ctx, tx, runArgs{RunID: id}, nil)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update runs set job_id = $2 where id = $1`, id, inserted.Job.ID)
	return err
}

// Allowance lets a visitor do something Count times within any span of Window.
type Allowance struct {
	// Name is stored, and is the limit's name in the API.
	Name string
	// Of completes "the limit on", as in "runs a day".
	Of     string
	Count  int
	Window time.Duration
}

// Spend counts one use, or returns a Refusal. It is atomic across processes.
func (s *Store) Spend(ctx context.Context, a Allowance, visitor string) error {
	return s.inTurn(ctx, a.Name+" "+visitor, func(tx pgx.Tx) error { return a.spend(ctx, tx, visitor) })
}

// Spent returns how many uses count against a visitor now, and the Refusal that a further one would meet, if any.
func (s *Store) Spent(ctx context.Context, a Allowance, visitor string) (int, *Refusal, error) {
	return a.spent(ctx, s.pool, visitor)
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func (a Allowance) spent(ctx context.Context, db querier, visitor string) (int, *Refusal, error) {
	var used int
	var wait *time.Duration
	err := db.QueryRow(ctx, `
		select count(*), (array_agg(expires_at order by expires_at desc))[$3] - statement_timestamp()
		from uses where allowance = $1 and visitor = $2 and expires_at > statement_timestamp()`, a.Name, visitor, a.Count).Scan(&used, &wait)
	if err != nil || wait == nil {
		return used, nil, err
	}
	return used, &Refusal{a.Name, fmt.Sprintf("You have reached the limit on %s, which is %d.", a.Of, a.Count), *wait}, nil
}

func (a Allowance) spend(ctx context.Context, tx pgx.Tx, visitor string) error {
	if _, refusal, err := a.spent(ctx, tx, visitor); refusal != nil {
		return *refusal
	} else if err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `insert into uses values ($1, $2, statement_timestamp() + $3)`, a.Name, visitor, a.Window)
	return err
}
