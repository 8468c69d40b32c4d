package fork

import "sync"

// steps computes each step from a state once. Whoever asks meanwhile waits for it.
type steps[K comparable, V any] struct {
	mu    sync.Mutex
	taken map[K]*step[V]
}

type step[V any] struct {
	once  sync.Once
	value V
}

func (s *steps[K, V]) take(key K, compute func() V) V {
	s.mu.Lock()
	one := s.taken[key]
	if one == nil {
		if s.taken == nil {
			s.taken = map[K]*step[V]{}
		}
		one = &step[V]{}
		s.taken[key] = one
	}
	s.mu.Unlock()
	one.once.Do(func() { one.value = compute() })
	return one.value
}
