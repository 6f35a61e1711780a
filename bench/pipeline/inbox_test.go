package pipeline_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/graph-gophers/dataloader/v7"
	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline"
)

// BenchmarkInbox makes one call per op, from 512 callers with a context each, to
// a service that answers batches of 64 and waits up to 1 ms for one to fill. The
// hand-written batcher has a channel with a place for every caller, and each call
// makes a channel for its reply, or takes one from a sync.Pool. Its callers can
// give up, but it cannot be closed under them or fail. dataloader runs without
// its cache, and its callers cannot give up.
func BenchmarkInbox(b *testing.B) {
	compareServices(b, 512, 64)
}

// BenchmarkLoneCall makes one call per op to an idle service, which answers it
// directly, or as a batch of one so that no timer runs out. The peers are those
// of BenchmarkInbox.
func BenchmarkLoneCall(b *testing.B) {
	b.Run("direct", func(b *testing.B) { compareServices(b, 1, unbatched) })
	b.Run("batch-of-one", func(b *testing.B) { compareServices(b, 1, 1) })
}

const (
	unbatched = 0 // as a batch size
	batchWait = time.Millisecond
)

// A doubler calls a service that answers n with 2n.
type doubler func(ctx context.Context, n int) (int, error)

func compareServices(b *testing.B, callers, size int) {
	run := func(name string, start func(*testing.B) doubler) {
		b.Run(name, func(b *testing.B) {
			call := start(b)
			defer reportAllocations(b, "allocs/call")()
			var group sync.WaitGroup
			for first := range callers {
				group.Go(func() {
					ctx, cancel := context.WithCancel(b.Context())
					defer cancel()
					for n := first; n < b.N; n += callers {
						if got, err := call(ctx, n); got != 2*n || err != nil {
							b.Errorf("call(%d) = %d, %v", n, got, err)
							return
						}
					}
				})
			}
			group.Wait()
		})
	}
	run("braid", func(b *testing.B) doubler { return serveInbox(b, size) })
	run("channels", func(b *testing.B) doubler { return serveChannel(b, callers, size, false) })
	run("channels-pooled", func(b *testing.B) doubler { return serveChannel(b, callers, size, true) })
	if size != unbatched {
		run("dataloader", func(*testing.B) doubler { return serveDataloader(size) })
	}
}

func serveInbox(b *testing.B, size int) doubler {
	type request = *pipeline.Request[int, int]
	inbox := pipeline.NewInbox[int, int]()
	ctx, ended := context.WithoutCancel(b.Context()), make(chan error)
	go func() {
		if size == unbatched {
			ended <- inbox.Stream().Each(ctx, func(_ context.Context, r request) error {
				r.Reply(2*r.Value, nil)
				return nil
			})
			return
		}
		ended <- pipeline.Batch(inbox.Stream(), size, batchWait).Each(ctx, func(_ context.Context, batch []request) error {
			for _, r := range batch {
				r.Reply(2*r.Value, nil)
			}
			return nil
		})
	}()
	b.Cleanup(func() { inbox.Close(); assert.NoError(b, <-ended) })
	return inbox.Call
}

func serveChannel(b *testing.B, callers, size int, pooled bool) doubler {
	type answer struct {
		value int
		err   error
	}
	type request struct {
		value int
		reply chan answer
	}
	requests := make(chan request, callers)
	var server sync.WaitGroup
	server.Go(func() {
		batchChannel(requests, max(size, 1), batchWait, func(batch []request) {
			for _, r := range batch {
				r.reply <- answer{value: 2 * r.value}
			}
		})
	})
	b.Cleanup(func() { close(requests); server.Wait() })

	var spare sync.Pool
	return func(ctx context.Context, n int) (int, error) {
		var reply chan answer
		if pooled {
			reply, _ = spare.Get().(chan answer)
		}
		if reply == nil {
			reply = make(chan answer, 1)
		}
		select {
		case requests <- request{n, reply}:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		select {
		case a := <-reply:
			if pooled {
				spare.Put(reply)
			}
			return a.value, a.err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func serveDataloader(size int) doubler {
	loader := dataloader.NewBatchedLoader(
		func(_ context.Context, keys []int) []*dataloader.Result[int] {
			values, results := make([]dataloader.Result[int], len(keys)), make([]*dataloader.Result[int], len(keys))
			for i, n := range keys {
				values[i].Data, results[i] = 2*n, &values[i]
			}
			return results
		},
		dataloader.WithCache[int, int](&dataloader.NoCache[int, int]{}),
		dataloader.WithBatchCapacity[int, int](size),
		dataloader.WithInputCapacity[int, int](size),
		dataloader.WithWait[int, int](batchWait))
	return func(ctx context.Context, n int) (int, error) { return loader.Load(ctx, n)() }
}
