// Reload updates a routing table under a reader-writer lock. With sync.RWMutex,
// an update behind one stuck reader would hold up every request. Here it gives
// up at a deadline, and the requests go on.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/braid/braid/rwlock"
)

type router struct {
	lock     rwlock.Fair
	backends map[string]string
}

// serve calls handle with the path's backend, which cannot change meanwhile.
func (r *router) serve(ctx context.Context, path string, handle func(backend string)) error {
	if err := r.lock.RLock(ctx); err != nil {
		return err
	}
	defer r.lock.RUnlock()
	handle(r.backends[path])
	return nil
}

// move points a path elsewhere, once no request is using any backend.
func (r *router) move(ctx context.Context, path, backend string) error {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if err := r.lock.Lock(ctx); err != nil {
		return fmt.Errorf("moving %s: %w", path, err)
	}
	defer r.lock.Unlock()
	r.backends[path] = backend
	return nil
}

func main() {
	ctx := context.Background()
	r := &router{backends: map[string]string{"/search": "blue"}}
	request := func(handle func(string)) {
		if err := r.serve(ctx, "/search", handle); err != nil {
			log.Fatal(err)
		}
	}
	show := func(backend string) { fmt.Println("served by", backend) }

	request(func(string) { // stuck for as long as this function runs
		fmt.Println(r.move(ctx, "/search", "green"))
		request(show)
	})
	if err := r.move(ctx, "/search", "green"); err != nil {
		log.Fatal(err)
	}
	request(show)
}
