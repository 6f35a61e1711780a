package modeltest

import (
	"context"
	"flag"
	"math/rand/v2"
	"runtime"
	"sync"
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

// Await is the select form of a wait: it reports whether ready won.
func Await(ctx context.Context, ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
		return false
	}
}

// Dawdle sometimes yields, so that others arrive while the caller holds a lock.
func Dawdle(r *rand.Rand) {
	if r.IntN(3) == 0 {
		runtime.Gosched()
	}
}
