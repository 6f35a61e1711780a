package sqlite

import (
	"context"
	"sync"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// watchInterval is how often a worker looks for changes that were made by
// another process, or in a user's transaction. SQLite announces neither.
const watchInterval = 20 * time.Millisecond

type watcher struct {
	queue int64
	wake  func(from int64)
}

// change is write for statements that report whether workers should be woken.
func (q *queue) change(ctx context.Context, statements func(session) (wake bool, err error)) error {
	var wake bool
	err := q.write(ctx, func(c session) (err error) {
		if wake, err = statements(c); err != nil || !wake {
			return err
		}
		return q.countChange(c)
	})
	if err == nil && wake {
		q.wakeWatchers()
	}
	return err
}

func (q *queue) countChange(c session) error {
	_, err := c.exec(`UPDATE braid_durable_queues SET changes = changes + 1 WHERE id = ?`, q.id)
	return err
}

func (q *queue) wakeWatchers() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for w := range q.watchers {
		if w.queue == q.id {
			w.wake(0)
		}
	}
}

func (q *queue) Watch(wake func(from int64)) (stop func()) {
	w := &watcher{q.id, wake}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.watchers[w] = struct{}{}

	ctx, cancel := context.WithCancel(q.open)
	var polling sync.WaitGroup
	polling.Go(func() { q.poll(ctx, wake) })
	return func() {
		cancel()
		polling.Wait()
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.watchers, w)
	}
}

func (q *queue) poll(ctx context.Context, wake func(from int64)) {
	for seen := int64(-1); ctx.Err() == nil; {
		var changes int64
		err := q.read(ctx, func(c session) error {
			return c.get(`SELECT changes FROM braid_durable_queues WHERE id = ?`, []any{q.id}, &changes)
		})
		if err != nil || changes != seen { // the worker's own call reports the error
			seen = changes
			wake(0)
		}
		_ = sleep.For(ctx, watchInterval) // the loop's condition notices the end
	}
}
