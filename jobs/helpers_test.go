package jobs_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/run"
	"assay/jobs"
	"assay/jobs/jobstest"
)

type bench struct {
	*jobs.Store
	t   *testing.T
	url string
}

func newBench(t *testing.T) bench {
	t.Parallel()
	return open(t, jobstest.Database(t))
}

// open stands for a further process on the same database.
func open(t *testing.T, url string) bench {
	t.Helper()
	store, err := jobs.Open(t.Context(), url, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(store.Close)
	return bench{store, t, url}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b bench) sql(statement string, args ...any) {
	b.t.Helper()
	_, err := jobstest.Connect(b.t, b.url).Exec(b.t.Context(), statement, args...)
	must(b.t, err)
}

func (b bench) submit(input, lane string) string {
	b.t.Helper()
	admitted, err := b.Submit(b.t.Context(), jobs.Submission{
		Kind: run.KindAudit, OwnerToken: jobs.NewOwnerToken(), Input: jobs.Input{Document: []byte(input), Lane: lane},
	})
	must(b.t, err)
	return admitted.ID
}

func kind(execute func(context.Context, *jobs.Attempt) (run.Record, error)) jobs.Kind {
	return jobs.Kind{Name: run.KindAudit, Execute: execute, Verdict: func([]byte) (string, error) { return "A", nil }}
}

func (b bench) work(opts jobs.WorkOptions, execute func(context.Context, *jobs.Attempt) (run.Record, error)) (stop func()) {
	opts.Kinds, opts.Grace = []jobs.Kind{kind(execute)}, 10*time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- b.Work(ctx, opts) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			b.t.Error(err)
		}
	})
	b.t.Cleanup(stop)
	return stop
}

// echo makes a record of the run's input.
func echo(_ context.Context, a *jobs.Attempt) (run.Record, error) {
	return recordOf(string(a.Input)), nil
}

func recordOf(text string) run.Record {
	return run.Record{Kind: run.KindAudit, ReportHash: "0x" + text, Report: jsontext.Value(`"` + text + `"`), Cases: map[string]jsontext.Value{text: jsontext.Value(`{}`)}}
}

func (b bench) get(id string) jobs.Run {
	b.t.Helper()
	r, err := b.Get(b.t.Context(), id)
	must(b.t, err)
	return r
}

func (b bench) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (b bench) ended(id string) jobs.Run {
	b.t.Helper()
	b.until("the run ends", func() bool { return b.get(id).Finished() })
	return b.get(id)
}
