package semaphore_test

import (
	"context"
	"fmt"
	"testing"

	xsync "golang.org/x/sync/semaphore"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/semaphore"
)

// One op acquires and releases one unit that nobody else wants, with a live
// cancellable context. The channel peer is a buffered channel, sent to in a
// select with the context.
func BenchmarkSemaphoreUncontended(b *testing.B) {
	b.Run("braid", func(b *testing.B) {
		s, ctx := semaphore.New(1), b.Context()
		for b.Loop() {
			loadtest.Check(s.Acquire(ctx, 1))
			s.Release(1)
		}
	})
	loadtest.UncontendedPeers(b)
}

// One op acquires, works for about 20 ns, releases and works as long again.
// "lock" is a semaphore of one unit; "weighted" asks for 1 to 8 of 8 units,
// which a channel cannot do. Each goroutine has a live cancellable context.
// "busy" adds a spinning goroutine for each processor. One op in 32 is timed:
// its wait and its release together.
func BenchmarkSemaphore(b *testing.B) {
	contend(b, []int{2, 8, 64}, blocking, func(l int64) op { return acquiring(semaphore.New(l), l) })
}

// The load of BenchmarkSemaphore with Overtake(0), which like both peers serves
// strictly in order.
func BenchmarkSemaphoreFIFO(b *testing.B) {
	contend(b, []int{2, 64}, blocking, func(l int64) op { return acquiring(semaphore.New(l, semaphore.Overtake(0)), l) })
}

// The load of BenchmarkSemaphore through Request, a select on the ticket and the
// context, and Release. To wait in a select, x/sync calls TryAcquire, and if that
// fails, Acquire in a goroutine.
func BenchmarkSemaphoreTicket(b *testing.B) {
	selectable := func(l int64) loadtest.Weighted { return loadtest.NewSelectable(l) }
	contend(b, []int{1, 8}, selectable, func(l int64) op {
		s := semaphore.New(l)
		return func(w *loadtest.Worker) {
			n := 1 + int64(w.Intn(uint64(l)))
			w.Begin()
			t, err := s.Request(n)
			loadtest.Check(err)
			_, err = loadtest.Receive(w.Ctx, t.Ready())
			w.End(0, err)
			w.Work()
			w.BeginRelease()
			t.Release()
			w.EndRelease()
			w.Work()
		}
	})
}

// One op serves one request for 1 to 8 of 8 units from a queue of tickets, and
// queues another. It shows that the cost does not follow the queue's length.
func BenchmarkSemaphoreLongQueue(b *testing.B) {
	for _, length := range []int{1000, 100_000} {
		b.Run(fmt.Sprintf("waiting=%d/braid", length), func(b *testing.B) {
			s, tickets := semaphore.New(8), make([]*semaphore.Ticket, length)
			replace := func(i int) {
				if old := tickets[i%length]; old != nil {
					old.Release()
				}
				var err error
				tickets[i%length], err = s.Request(1 + int64(i)*5%8)
				loadtest.Check(err)
			}
			for i := range length {
				replace(i)
			}
			for i := 0; b.Loop(); i++ {
				replace(i)
			}
		})
	}
}

// One op changes the size while a queue of requests stays too large for it. It
// shows that the cost does not follow the queue's length.
func BenchmarkSemaphoreResize(b *testing.B) {
	for _, length := range []int{1000, 100_000} {
		b.Run(fmt.Sprintf("waiting=%d/braid", length), func(b *testing.B) {
			s := semaphore.New(9)
			for range 1 + length {
				_, err := s.Request(9)
				loadtest.Check(err)
			}
			for i := int64(0); b.Loop(); i++ {
				s.Resize(i % 8)
			}
		})
	}
}

type op = func(*loadtest.Worker)

func blocking(l int64) loadtest.Weighted { return xsync.NewWeighted(l) }

func contend(b *testing.B, goroutines []int, peer func(l int64) loadtest.Weighted, braid func(l int64) op) {
	for _, c := range []struct {
		name  string
		units int64
	}{{"lock", 1}, {"weighted", 8}} {
		for _, n := range goroutines {
			b.Run(fmt.Sprintf("%s/goroutines=%d", c.name, n), func(b *testing.B) {
				loadtest.BothWays(b, loadtest.Load{Goroutines: n}, func(b *testing.B, load loadtest.Load) {
					b.Run("braid", func(b *testing.B) { load.Run(b, braid(c.units)) })
					b.Run("xsync", func(b *testing.B) { load.Run(b, acquiring(peer(c.units), c.units)) })
					if c.units == 1 {
						b.Run("channel", func(b *testing.B) { load.Run(b, acquiring(make(channel, 1), 1)) })
					}
				})
			})
		}
	}
}

func acquiring(s loadtest.Weighted, most int64) op {
	return func(w *loadtest.Worker) {
		n := 1 + int64(w.Intn(uint64(most)))
		w.Begin()
		w.End(0, s.Acquire(w.Ctx, n))
		w.Work()
		w.BeginRelease()
		s.Release(n)
		w.EndRelease()
		w.Work()
	}
}

type channel chan struct{}

func (c channel) Acquire(ctx context.Context, _ int64) error {
	return loadtest.Send(ctx, c, struct{}{})
}
func (c channel) Release(int64) { <-c }
