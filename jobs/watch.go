package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Watcher follows runs for any number of readers over one connection, and reads each change once.
type Watcher struct {
	store *Store
	wake  chan struct{}

	mu      sync.Mutex
	readers map[string]map[chan Run]struct{}
	stale   map[string]struct{}
}

// everyRun is the notification that names no run.
const everyRun = ""

// NewWatcher returns a watcher that does nothing until its Listen is called.
func (s *Store) NewWatcher() *Watcher {
	return &Watcher{store: s, wake: make(chan struct{}, 1), readers: map[string]map[chan Run]struct{}{}, stale: map[string]struct{}{}}
}

// Follow delivers a run's present state and then later ones, until stop is called. A slow
// reader skips to the latest. A state can repeat, and a deleted run arrives as the zero Run.
func (w *Watcher) Follow(id string) (states <-chan Run, stop func()) {
	reader := make(chan Run, 1)
	w.mu.Lock()
	if w.readers[id] == nil {
		w.readers[id] = map[chan Run]struct{}{}
	}
	w.readers[id][reader] = struct{}{}
	w.mu.Unlock()
	w.changed(id)
	return reader, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.readers[id], reader); len(w.readers[id]) == 0 {
			delete(w.readers, id)
		}
	}
}

func (w *Watcher) changed(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if id == everyRun {
		for id := range w.readers {
			w.stale[id] = struct{}{}
		}
	} else if w.readers[id] != nil {
		w.stale[id] = struct{}{}
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Listen serves the followers until ctx ends, through any loss of the database.
func (w *Watcher) Listen(ctx context.Context) {
	var delivery sync.WaitGroup
	defer delivery.Wait()
	delivery.Go(func() {
		for sleep(ctx, 50*time.Millisecond) {
			select {
			case <-ctx.Done():
			case <-w.wake:
				w.deliver(ctx)
			}
		}
	})
	for {
		err := w.listen(ctx)
		if !sleep(ctx, time.Second) {
			return
		}
		w.store.log.Warn("progress lost its database connection", "error", err)
	}
}

func (w *Watcher) listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, w.store.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	// Listening again after each silence finds a dead connection, and the reading that follows makes up for whatever was missed.
	for {
		asking, cancel := context.WithTimeout(ctx, 10*time.Second)
		_, err := conn.Exec(asking, `listen assay_runs`)
		cancel()
		if err != nil {
			return err
		}
		w.changed(everyRun)
		waiting, cancel := context.WithTimeout(ctx, 5*time.Second)
		for err == nil {
			note, failure := conn.WaitForNotification(waiting)
			if err = failure; err == nil {
				w.changed(note.Payload)
			}
		}
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func (w *Watcher) deliver(ctx context.Context) {
	w.mu.Lock()
	var ids []string
	for id := range w.stale {
		ids = append(ids, id)
	}
	clear(w.stale)
	w.mu.Unlock()
	if ids == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	runs, err := w.store.runs(ctx, `where id = any($1)`, ids)
	if err != nil {
		return
	}
	found := map[string]Run{}
	for _, r := range runs {
		found[r.ID] = r
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		for reader := range w.readers[id] {
			select {
			case <-reader:
			default:
			}
			reader <- found[id]
		}
	}
}
