package pgdb

import "sync"

// A Registry keeps one value for each key, for as long as anybody uses it. The
// zero value is ready.
type Registry[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value   V
	destroy func()
	users   int
}

// Use returns the value for key, from create if it has no other user. The last
// user's release calls destroy. A release is harmless twice.
func (r *Registry[K, V]) Use(key K, create func() (value V, destroy func())) (value V, release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[key]
	if e == nil {
		if r.entries == nil {
			r.entries = make(map[K]*entry[V])
		}
		e = new(entry[V])
		e.value, e.destroy = create()
		r.entries[key] = e
	}
	e.users++
	return e.value, sync.OnceFunc(func() {
		r.mu.Lock()
		e.users--
		last := e.users == 0
		if last {
			delete(r.entries, key)
		}
		r.mu.Unlock()
		if last {
			e.destroy()
		}
	})
}
