package rwlock_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/rwlock"
)

// One op takes and frees a Fair lock that nobody else wants, with a live
// cancellable context; the three locks share these paths. The peers are the
// cheapest forms of each: one unit of x/sync's semaphore, and a buffered channel.
func BenchmarkRWLockUncontended(b *testing.B) {
	b.Run("read", func(b *testing.B) {
		b.Run("braid", func(b *testing.B) {
			l, ctx := new(rwlock.Fair), b.Context()
			for b.Loop() {
				loadtest.Check(l.RLock(ctx))
				l.RUnlock()
			}
		})
		loadtest.UncontendedPeers(b)
		b.Run("ref-rwmutex", func(b *testing.B) {
			var l sync.RWMutex
			for b.Loop() {
				l.RLock()
				l.RUnlock() //nolint:staticcheck // the empty section is what is timed
			}
		})
	})
	b.Run("write", func(b *testing.B) {
		b.Run("braid", func(b *testing.B) {
			l, ctx := new(rwlock.Fair), b.Context()
			for b.Loop() {
				loadtest.Check(l.Lock(ctx))
				l.Unlock()
			}
		})
		loadtest.UncontendedPeers(b)
		b.Run("ref-rwmutex", func(b *testing.B) {
			var l sync.RWMutex
			for b.Loop() {
				l.Lock()
				l.Unlock() //nolint:staticcheck // the empty section is what is timed
			}
		})
	})
}

// Eight goroutines with live cancellable contexts each lock, work for about
// 20 ns, unlock and work as long again. In x/sync's semaphore a reader takes one
// unit and a writer all. The channel peer keeps its reader count in one channel
// and its write token in another. "busy" adds a spinning goroutine for each
// processor. One op in 32 is timed: its wait and its release together.
func BenchmarkRWLockFair(b *testing.B) { contend(b, func() blocking { return new(rwlock.Fair) }) }

// The load and peers of BenchmarkRWLockFair, but each hold lasts about 5 µs, so
// that most calls wait and the p99 shows how evenly they are served.
func BenchmarkRWLockFairLongHolds(b *testing.B) {
	for _, writes := range []uint64{10, 50} {
		b.Run(fmt.Sprintf("writes=%d%%", writes), func(b *testing.B) {
			m := mix{writes: writes, hold: 250}
			m.compare(b, func() op { return m.locking(new(rwlock.Fair)) })
		})
	}
}

// The load and peers of BenchmarkRWLockFair.
func BenchmarkRWLockReaderFirst(b *testing.B) {
	contend(b, func() blocking { return new(rwlock.ReaderFirst) })
}

// The load and peers of BenchmarkRWLockFair.
func BenchmarkRWLockWriterFirst(b *testing.B) {
	contend(b, func() blocking { return new(rwlock.WriterFirst) })
}

// The load and peers of BenchmarkRWLockFair at 10% writes, with Fair taken by a
// ticket and a select on it and the context. To wait in a select, x/sync calls
// TryAcquire, and if that fails, Acquire in a goroutine.
func BenchmarkRWLockTicket(b *testing.B) {
	mix{writes: 10, hold: 1, selecting: true}.compare(b, func() op {
		l := new(rwlock.Fair)
		return func(w *loadtest.Worker) {
			var t *rwlock.Ticket
			side := 0
			w.Begin()
			if w.Intn(100) < 10 {
				t, side = l.RequestLock(), 1
			} else {
				t = l.RequestRLock()
			}
			_, err := loadtest.Receive(w.Ctx, t.Ready())
			w.End(side, err)
			w.Work()
			w.BeginRelease()
			t.Release()
			w.EndRelease()
			w.Work()
		}
	})
}

type op = func(*loadtest.Worker)

type blocking interface {
	Lock(context.Context) error
	Unlock()
	RLock(context.Context) error
	RUnlock()
}

func contend(b *testing.B, newLock func() blocking) {
	for _, writes := range []uint64{1, 10, 50} {
		b.Run(fmt.Sprintf("writes=%d%%", writes), func(b *testing.B) {
			m := mix{writes: writes, hold: 1}
			m.compare(b, func() op { return m.locking(newLock()) })
		})
	}
}

type mix struct {
	writes    uint64 // percent
	hold      int    // in units of Worker.Work
	selecting bool
}

func (m mix) compare(b *testing.B, braid func() op) {
	load := loadtest.Load{Goroutines: 8, Sides: []string{"read", "write"}}
	loadtest.BothWays(b, load, func(b *testing.B, load loadtest.Load) {
		b.Run("braid", func(b *testing.B) { load.Run(b, braid()) })
		b.Run("xsync", func(b *testing.B) {
			peer := weighted{semaphore.NewWeighted(allUnits)}
			if m.selecting {
				peer = weighted{loadtest.NewSelectable(allUnits)}
			}
			load.Run(b, m.locking(peer))
		})
		b.Run("channel", func(b *testing.B) {
			load.Run(b, m.locking(channels{make(chan struct{}, 1), make(chan int, 1)}))
		})
		b.Run("ref-rwmutex", func(b *testing.B) { load.Run(b, m.locking(new(standard))) })
	})
}

func (m mix) locking(l blocking) op {
	return func(w *loadtest.Worker) {
		write := w.Intn(100) < m.writes
		w.Begin()
		if write {
			w.End(1, l.Lock(w.Ctx))
		} else {
			w.End(0, l.RLock(w.Ctx))
		}
		for range m.hold {
			w.Work()
		}
		w.BeginRelease()
		if write {
			l.Unlock()
		} else {
			l.RUnlock()
		}
		w.EndRelease()
		w.Work()
	}
}

const allUnits = 1 << 30

type weighted struct{ loadtest.Weighted }

func (l weighted) Lock(ctx context.Context) error  { return l.Acquire(ctx, allUnits) }
func (l weighted) Unlock()                         { l.Release(allUnits) }
func (l weighted) RLock(ctx context.Context) error { return l.Acquire(ctx, 1) }
func (l weighted) RUnlock()                        { l.Release(1) }

// channels is a lock whose readers hold the write token between them.
type channels struct {
	token   chan struct{}
	readers chan int // empty while there are none
}

func (l channels) Lock(ctx context.Context) error { return loadtest.Send(ctx, l.token, struct{}{}) }
func (l channels) Unlock()                        { <-l.token }

func (l channels) RLock(ctx context.Context) error {
	var n int
	select {
	case l.token <- struct{}{}:
	case n = <-l.readers:
	case <-ctx.Done():
		return ctx.Err()
	}
	l.readers <- n + 1
	return nil
}

func (l channels) RUnlock() {
	if n := <-l.readers; n > 1 {
		l.readers <- n - 1
	} else {
		<-l.token
	}
}

type standard struct{ sync.RWMutex }

func (l *standard) Lock(context.Context) error  { l.RWMutex.Lock(); return nil }
func (l *standard) RLock(context.Context) error { l.RWMutex.RLock(); return nil }
