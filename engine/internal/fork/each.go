package fork

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// atOnce is well over the processors, since tasks wait: for the endpoint, or for a step that another is computing.
const atOnce = 16

// Each calls do with every index of items, in parallel. A panic fails the fork, not the process.
func Each[T any](f *Fork, items []T, do func(i int)) {
	var group errgroup.Group
	if group.SetLimit(atOnce); f.chain.Source == nil && runtime.GOMAXPROCS(0) == 1 {
		group.SetLimit(1)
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
