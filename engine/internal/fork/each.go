package fork

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// remoteWorkers is how many tasks run at once where they mostly wait for an endpoint.
const remoteWorkers = 8

// Each calls do with every index of items, in parallel. A panic fails the fork, not the process.
func Each[T any](f *Fork, items []T, do func(i int)) {
	var group errgroup.Group
	if group.SetLimit(runtime.GOMAXPROCS(0)); f.chain.Source != nil {
		group.SetLimit(max(remoteWorkers, runtime.GOMAXPROCS(0)))
	}
	for i := range items {
		group.Go(func() error {
			defer func() {
				if fault := recover(); fault != nil {
					f.Fail(fmt.Errorf("internal error: %v", fault))
				}
			}()
			if f.Err() == nil {
				do(i)
			}
			return nil
		})
	}
	_ = group.Wait()
}
