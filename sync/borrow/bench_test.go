package borrow_test

import (
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/borrow"
)

// One op takes and frees a lock that nobody else wants, as its owner or as a
// borrower, with a live cancellable context. The peers are plain locks: x/sync's
// semaphore of one unit, and a buffered channel.
func BenchmarkBorrowUncontended(b *testing.B) {
	b.Run("owner", func(b *testing.B) {
		b.Run("braid", func(b *testing.B) {
			m, ctx := new(borrow.Mutex), b.Context()
			for b.Loop() {
				loadtest.Check(m.Lock(ctx))
				m.Unlock()
			}
		})
		loadtest.UncontendedPeers(b)
	})
	b.Run("borrower", func(b *testing.B) {
		b.Run("braid", func(b *testing.B) {
			m, ctx := new(borrow.Mutex), b.Context()
			for b.Loop() {
				loan, err := m.Borrow(ctx)
				loadtest.Check(err)
				loan.Return()
			}
		})
		loadtest.UncontendedPeers(b)
	})
}

// One owner and three borrowers each lock, work for about 20 ns, unlock and work
// as long again. The peer is a buffered channel used as a lock, which gives the
// owner no priority. "busy" adds a spinning goroutine for each processor.
func BenchmarkBorrow(b *testing.B) {
	load := loadtest.Load{Goroutines: 4, Sides: []string{"owner", "borrower"}}
	loadtest.BothWays(b, load, func(b *testing.B, load loadtest.Load) {
		b.Run("braid", func(b *testing.B) {
			var m borrow.Mutex
			load.Run(b, func(w *loadtest.Worker) {
				w.Begin()
				if w.ID == 0 {
					w.End(0, m.Lock(w.Ctx))
					w.Work()
					m.Unlock()
				} else {
					loan, err := m.Borrow(w.Ctx)
					w.End(1, err)
					w.Work()
					loan.Return()
				}
				w.Work()
			})
		})
		b.Run("channel", func(b *testing.B) {
			c := make(chan struct{}, 1)
			load.Run(b, func(w *loadtest.Worker) {
				w.Begin()
				w.End(min(w.ID, 1), loadtest.Send(w.Ctx, c, struct{}{}))
				w.Work()
				<-c
				w.Work()
			})
		})
	})
}
