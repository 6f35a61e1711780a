package account

import (
	"context"
	"sync"
	"time"

	"github.com/braid/braid/crawler/store"
)

// While a crawl runs, a value is reused for so many times as long as it took to
// work out. Watching then takes at most a tenth of a processor from the crawl.
const reuseFactor = 9

// maxReading keeps a reading that hangs from blocking all later ones.
const maxReading = 10 * time.Minute

// A memo keeps a value that is slow to read from a store. Only a run changes a
// store, so a value read after one has ended holds until the next begins.
type memo[T any] struct {
	mu     sync.Mutex
	latest *attempt[T]
	last   T // from the latest attempt that succeeded
}

// An attempt is one reading. Its other fields are set before done is closed.
type attempt[T any] struct {
	run  store.Run
	done chan struct{}

	value   T
	err     error
	expires time.Time // zero until it is done; matters only while run is under way
}

// get returns the value as of run. If ctx ends first, it returns the last value
// along with the error. The reading goes on then, or one that takes longer than
// any caller waits would never end.
func (m *memo[T]) get(ctx context.Context, run store.Run, read func(context.Context) (T, error)) (T, error) {
	m.mu.Lock()
	a, last := m.latest, m.last
	if a == nil || !a.serves(run) {
		a = &attempt[T]{run: run, done: make(chan struct{})}
		m.latest = a
		go m.fill(context.WithoutCancel(ctx), a, read)
	}
	m.mu.Unlock()
	select {
	case <-a.done:
		return a.value, a.err
	case <-ctx.Done():
		return last, ctx.Err()
	}
}

func (m *memo[T]) fill(ctx context.Context, a *attempt[T], read func(context.Context) (T, error)) {
	ctx, cancel := context.WithTimeout(ctx, maxReading)
	defer cancel()
	began := time.Now()
	value, err := read(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	a.value, a.err, a.expires = value, err, time.Now().Add(reuseFactor*time.Since(began))
	if err == nil && m.latest == a {
		m.last = value
	}
	close(a.done)
}

// serves is called with the memo's lock held.
func (a *attempt[T]) serves(run store.Run) bool {
	if a.err != nil || a.run.State != run.State || !a.run.Started.Equal(run.Started) || !a.run.Ended.Equal(run.Ended) {
		return false
	}
	return run.State != store.Running || a.expires.IsZero() || time.Now().Before(a.expires)
}
