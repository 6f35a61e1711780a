package slot_test

import (
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/slot"
)

var pair = loadtest.Load{Goroutines: 2, Lockstep: true, Sides: []string{"put", "take"}}

// One op moves a value from a producer to a consumer, each with a live
// cancellable context. The peer is a channel of capacity one, used in a select
// with the context. "busy" adds a spinning goroutine for each processor.
func BenchmarkSlot(b *testing.B) {
	b.Run("int", compare[int])
	b.Run("1KB", compare[[1024]byte])
}

// The load of BenchmarkSlot, with both sides selecting on a turn and the context,
// and so using one buffer in place. The peer passes a pointer to its one buffer
// to and fro on two channels.
func BenchmarkSlotTurn(b *testing.B) {
	loadtest.BothWays(b, pair, func(b *testing.B, load loadtest.Load) {
		b.Run("braid", func(b *testing.B) {
			s := slot.New[page]()
			load.Run(b, func(w *loadtest.Worker) { inPlace(w, s) })
		})
		b.Run("channel", func(b *testing.B) {
			turns := [2]chan *page{make(chan *page, 1), make(chan *page, 1)}
			turns[0] <- new(page)
			load.Run(b, func(w *loadtest.Worker) {
				w.Begin()
				buffer, err := loadtest.Receive(w.Ctx, turns[w.ID])
				w.End(w.ID, err)
				turns[1-w.ID] <- buffer
			})
		})
	})
}

type op = func(*loadtest.Worker)

func compare[T any](b *testing.B) {
	loadtest.BothWays(b, pair, func(b *testing.B, load loadtest.Load) {
		b.Run("braid", func(b *testing.B) { load.Run(b, copying(slot.New[T]())) })
		b.Run("channel", func(b *testing.B) {
			c := make(chan T, 1)
			var v T
			load.Run(b, func(w *loadtest.Worker) {
				w.Begin()
				if w.ID == 0 {
					select {
					case c <- v:
					case <-w.Ctx.Done():
					}
				} else {
					var got T
					select {
					case got = <-c:
					case <-w.Ctx.Done():
					}
					_ = got
				}
				w.End(w.ID, nil)
			})
		})
	})
}

func copying[T any](s *slot.Slot[T]) op {
	var v T
	return func(w *loadtest.Worker) {
		var err error
		w.Begin()
		if w.ID == 0 {
			err = s.Put(w.Ctx, v)
		} else {
			_, err = s.Take(w.Ctx)
		}
		w.End(w.ID, err)
	}
}

type page [32 << 10]byte

func inPlace(w *loadtest.Worker, s *slot.Slot[page]) {
	var turn *slot.Turn[page]
	w.Begin()
	if w.ID == 0 {
		turn = s.RequestPut()
	} else {
		turn = s.RequestTake()
	}
	_, err := loadtest.Receive(w.Ctx, turn.Ready())
	w.End(w.ID, err)
	_, err = turn.Buffer()
	loadtest.Check(err)
	loadtest.Check(turn.Commit())
}
