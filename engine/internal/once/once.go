// Package once lets cases that run in parallel share what each of them would compute.
package once

import "sync"

// Map computes each key's value once. Whoever asks meanwhile waits for it. The zero Map is ready for use.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]*result[V]
}

type result[V any] struct {
	once  sync.Once
	value V
}

// Get returns key's value, and calls compute for it the first time.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	m.mu.Lock()
	r := m.results[key]
	if r == nil {
		if m.results == nil {
			m.results = map[K]*result[V]{}
		}
		r = &result[V]{}
		m.results[key] = r
	}
	m.mu.Unlock()
	r.once.Do(func() { r.value = compute() })
	return r.value
}
