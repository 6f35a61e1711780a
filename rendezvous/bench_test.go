package rendezvous_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/rendezvous"
)

// One op is a meeting at which two goroutines swap an int, each with a live
// cancellable context; "offer" selects on an Offer and the context. The peer is
// two unbuffered channels used in selects with the context, which can be
// cancelled halfway. "busy" adds a spinning goroutine for each processor.
func BenchmarkExchange(b *testing.B) {
	type party = *rendezvous.Party[int, int]
	for _, form := range []struct {
		name string
		meet func(party, context.Context, int) (int, error)
	}{
		{"meet", party.Meet},
		{"offer", func(p party, ctx context.Context, give int) (int, error) {
			offer := p.Offer(give)
			_, _ = loadtest.Receive(ctx, offer.Done()) // Settle has the outcome
			return offer.Settle()
		}},
	} {
		b.Run(form.name, func(b *testing.B) {
			load := loadtest.Load{Goroutines: 2, Lockstep: true, Sides: []string{"a", "b"}}
			loadtest.BothWays(b, load, func(b *testing.B, load loadtest.Load) {
				b.Run("braid", func(b *testing.B) {
					var parties [2]party
					parties[0], parties[1] = rendezvous.Pair[int, int]()
					load.Run(b, func(w *loadtest.Worker) {
						w.Begin()
						_, err := form.meet(parties[w.ID], w.Ctx, w.ID)
						w.End(w.ID, err)
					})
				})
				b.Run("channel", func(b *testing.B) { load.Run(b, twoChannels()) })
			})
		})
	}
}

func twoChannels() func(*loadtest.Worker) {
	there, back := make(chan int), make(chan int)
	return func(w *loadtest.Worker) {
		w.Begin()
		if w.ID == 0 {
			loadtest.Check(loadtest.Send(w.Ctx, there, 0))
			_, err := loadtest.Receive(w.Ctx, back)
			w.End(0, err)
		} else {
			_, err := loadtest.Receive(w.Ctx, there)
			loadtest.Check(err)
			w.End(1, loadtest.Send(w.Ctx, back, 1))
		}
	}
}

// One op is a round in which every party waits, each with a live cancellable
// context. The peer counts arrivals under a mutex and closes a channel for each
// round. "busy" adds a spinning goroutine for each processor.
func BenchmarkBarrier(b *testing.B) {
	for _, parties := range []int{2, 8, 64} {
		b.Run(fmt.Sprintf("parties=%d", parties), func(b *testing.B) {
			loadtest.BothWays(b, loadtest.Load{Goroutines: parties, Lockstep: true}, func(b *testing.B, load loadtest.Load) {
				run := func(b *testing.B, wait func(context.Context) error) {
					load.Run(b, func(w *loadtest.Worker) {
						w.Begin()
						w.End(0, wait(w.Ctx))
					})
				}
				b.Run("braid", func(b *testing.B) { run(b, rendezvous.NewBarrier(parties).Wait) })
				b.Run("channel", func(b *testing.B) { run(b, channelBarrier(parties)) })
			})
		})
	}
}

func channelBarrier(parties int) func(context.Context) error {
	var mu sync.Mutex
	arrived, round := 0, make(chan struct{})
	return func(ctx context.Context) error {
		mu.Lock()
		mine := round
		if arrived++; arrived == parties {
			arrived, round = 0, make(chan struct{})
			mu.Unlock()
			close(mine)
			return nil
		}
		mu.Unlock()
		_, err := loadtest.Receive(ctx, mine)
		return err
	}
}
