package modeltest

import (
	"context"
	"flag"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var stressRounds = flag.Int("stress.rounds", 3000, "calls that each goroutine of a stress test makes")

// Stress has goroutines call op again and again, while their contexts are
// cancelled at moments that race with it. Goroutine 0 is never cancelled, so
// that a lost wake-up hangs. Of the rest, half are cancelled often, and half
// keep a context long enough to be registered with it. Each goroutine calls
// the finished functions when it is done.
func Stress(goroutines int, op func(ctx context.Context, id int, r *rand.Rand), finished ...func()) {
	var running sync.WaitGroup
	for id := range goroutines {
		running.Go(func() {
			for _, f := range finished {
				defer f()
			}
			r := rand.New(rand.NewPCG(uint64(id), 1))
			for left := *stressRounds; left > 0; {
				ctx, cancel := context.WithCancel(context.Background())
				for ; left > 0 && ctx.Err() == nil; left-- {
					if id > 0 && r.IntN(3+id%2*60) == 0 {
						running.Go(func() {
							runtime.Gosched()
							cancel()
						})
					}
					op(ctx, id, r)
				}
				cancel()
			}
		})
	}
	running.Wait()
}

// Bursts runs many short bursts of calls to op, each burst in a bubble of its own
// and with some of the contexts cancelled. In a long run a later release makes up
// for a lost wake-up. Here there soon is none, and the bubble reports a deadlock.
func Bursts(t *testing.T, op func(ctx context.Context, r *rand.Rand)) {
	for burst := range uint64(*stressRounds / 10) {
		synctest.Test(t, func(t *testing.T) {
			var running sync.WaitGroup
			cancelPrevious := func() {}
			for id := range 2 + burst%5 {
				r := rand.New(rand.NewPCG(burst, id))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				cancelOther := cancelPrevious
				cancelPrevious = cancel
				running.Go(func() {
					for range 1 + r.IntN(8) {
						op(ctx, r)
						if r.IntN(8) == 0 {
							cancelOther() // which op may just have woken
						}
					}
				})
			}
			running.Wait()
		})
	}
}

// Linger is a hold within a burst: it returns at once, yields or sleeps.
func Linger(r *rand.Rand) {
	if r.IntN(4) == 0 {
		time.Sleep(time.Millisecond) // always the same, so that events coincide
	}
	Dawdle(r)
}

// Await is the select form of a wait: it reports whether ready won.
func Await(ctx context.Context, ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
		return false
	}
}

// Hold waits for a ticket, and releases it if ctx wins.
func Hold(ctx context.Context, t Ticket) (release func(), ok bool) {
	if ok = Await(ctx, t.Ready()); !ok {
		t.Release()
	}
	return t.Release, ok
}

// Dawdle sometimes yields, so that others arrive while the caller holds a lock.
func Dawdle(r *rand.Rand) {
	if r.IntN(3) == 0 {
		runtime.Gosched()
	}
}
