package pipeline_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

var graphs = flag.Int("graphs", 500, "how many random graphs to compare with the model")

func TestRandomGraphsAgreeWithASequentialModel(t *testing.T) {
	for seed := range uint64(*graphs) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newTrial(t, rand.New(rand.NewPCG(seed, 0))).run() })
		})
	}
}

type fault int

const (
	failing fault = iota
	cancelling
	stopping
	panicking
	cutting // a Take ends the run
	breaking
	healthy
)

// A trial is one run of a random graph, with one fault.
type trial struct {
	*testing.T
	rng     *rand.Rand
	graph   part
	inputs  int
	fault   fault
	faultAt int64 // the number of a call, or of a result if the fault is the reader's
	cancel  context.CancelFunc
	stop    chan struct{}
	source  func() ints
	taken   int // inputs that entered the graph

	tracked, checkpoints bool

	calls, running atomic.Int64
	nested         atomic.Int64 // items that have entered an inner Track and are not reported
	callers        sync.WaitGroup

	mu        sync.Mutex
	got       []int
	arrived   map[int]int   // results by origin
	reports   map[int]error // by origin
	committed map[int]int   // the latest origin of each partition
}

func newTrial(t *testing.T, rng *rand.Rand) *trial {
	tr := &trial{
		T: t, rng: rng, inputs: 1 + rng.IntN(300), fault: min(fault(rng.IntN(9)), healthy), faultAt: 1 + rng.Int64N(300),
		stop: make(chan struct{}), arrived: map[int]int{}, reports: map[int]error{}, committed: map[int]int{},
	}
	slowEvery := 2 + rng.IntN(50)
	g := generator{Rand: rng, track: tr.trackAgain, trip: func(ctx context.Context, n int) error { return tr.trip(ctx, n, slowEvery) }}
	kind := rng.IntN(4)
	switch tr.tracked, tr.checkpoints = kind > 0, kind == 2; kind {
	case 0:
		tr.source, g.zips, g.track = tr.counting, tr.fault != stopping, nil
	case 1:
		tr.source = func() ints { return pipeline.Track(tr.counting(), tr.report) }
	case 2:
		tr.source = func() ints {
			return pipeline.Checkpoint(pipeline.Track(tr.counting(), tr.report), partitionOf, 3*time.Millisecond, tr.commit)
		}
	case 3:
		tr.source = tr.calling
	}
	tr.graph = g.chain(rng.IntN(3), false)
	return tr
}

func partitionOf(n int) int { return origin(n) % 3 }

func (tr *trial) counting() ints {
	return pipeline.FromSeq(func(yield func(int) bool) {
		for tr.taken < tr.inputs {
			if tr.taken++; !yield(input(tr.taken - 1)) {
				return
			}
		}
	})
}

// calling makes each input a call that nothing replies to, so its error is its report.
func (tr *trial) calling() ints {
	inbox := pipeline.NewInbox[int, int]()
	for tr.taken = 0; tr.taken < tr.inputs; tr.taken++ {
		n := input(tr.taken)
		call := inbox.Offer(context.Background(), n)
		tr.callers.Go(func() {
			<-call.Done()
			_, err := call.Settle()
			if assert.Error(tr, err) && errors.Is(err, pipeline.ErrNoReply) {
				err = nil
			}
			tr.report(n, err)
		})
	}
	inbox.Close()
	return pipeline.Map(inbox.Stream(), func(_ context.Context, r *pipeline.Request[int, int]) (int, error) { return r.Value, nil })
}

func (tr *trial) trackAgain(s ints) ints {
	entering := pipeline.FlatMap(s, func(_ context.Context, n int, emit func(int) error) error {
		tr.nested.Add(1)
		return emit(n)
	})
	return pipeline.Track(entering, func(int, error) { tr.nested.Add(-1) })
}

func (tr *trial) trip(ctx context.Context, n, slowEvery int) error {
	tr.running.Add(1)
	defer tr.running.Add(-1)
	tr.expectUnreported(n)
	if tr.calls.Add(1) == tr.faultAt {
		switch tr.fault {
		case failing:
			return errBoom
		case cancelling:
			tr.cancel()
		case stopping:
			close(tr.stop)
		case panicking:
			panic(errBoom)
		}
	}
	if n%slowEvery == 1 {
		return pause(ctx, time.Millisecond)
	}
	return nil
}

func (tr *trial) expectUnreported(n int) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if err, reported := tr.reports[origin(n)]; reported {
		tr.Errorf("input %d is still being worked on after its report (%v)", origin(n), err)
	}
}

func (tr *trial) arrive(n int) {
	tr.expectUnreported(n)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.got = append(tr.got, n)
	tr.arrived[origin(n)]++
}

// complete needs tr.mu.
func (tr *trial) complete(number int) bool {
	return tr.arrived[number] == len(tr.graph.model([]int{input(number)}))
}

func (tr *trial) report(n int, err error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if _, again := tr.reports[origin(n)]; again {
		tr.Errorf("input %d is reported twice", origin(n))
	}
	if tr.reports[origin(n)] = err; err == nil && !tr.complete(origin(n)) {
		tr.Errorf("input %d is reported as finished too soon", origin(n))
	}
}

func (tr *trial) commit(ctx context.Context, latest []int) error {
	tr.mu.Lock()
	for _, n := range latest {
		from, again := tr.committed[partitionOf(n)]
		if !again {
			from = partitionOf(n)
		}
		assert.LessOrEqual(tr, from, origin(n), "a checkpoint went back")
		for number := from; number <= origin(n); number += 3 {
			assert.True(tr, tr.complete(number), "a checkpoint is ahead of input %d", number)
		}
		tr.committed[partitionOf(n)] = origin(n)
	}
	tr.mu.Unlock()
	return pause(ctx, time.Millisecond)
}

// drive runs the graph, and returns the sink's error or its panic.
func (tr *trial) drive() (err error) {
	ctx, cancel := context.WithCancel(tr.Context())
	defer cancel()
	tr.cancel = cancel
	stream := pipeline.Until(tr.graph.build(tr.source()), tr.stop)
	if tr.fault == cutting {
		stream = pipeline.Take(stream, int(tr.faultAt))
	} else if tr.rng.IntN(4) == 0 {
		stream = pipeline.Take(stream, 1<<30) // which makes every failure travel behind the items
	}
	if tr.rng.IntN(2) == 0 {
		stream = stream.Observe(new(pipeline.Monitor))
	}
	defer func() {
		if p := recover(); p != nil {
			err = p.(*pipeline.PanicError)
		}
	}()
	items, failure := stream.All(ctx)
	for n := range items {
		if tr.fault == breaking && int64(len(tr.got)) == tr.faultAt {
			break
		}
		tr.arrive(n)
	}
	return failure()
}

func (tr *trial) run() {
	err := tr.drive()
	require.Zero(tr, tr.running.Load())
	require.Zero(tr, tr.nested.Load())
	tr.callers.Wait()

	inputs := make([]int, tr.taken)
	for i := range inputs {
		inputs[i] = input(i)
	}
	want, tripped, whole := tr.graph.model(inputs), tr.calls.Load() >= tr.faultAt, false
	reason := pipeline.ErrUnfinished
	switch {
	case tripped && (tr.fault == failing || tr.fault == panicking):
		require.ErrorIs(tr, err, errBoom)
		_, panicked := errors.AsType[*pipeline.PanicError](err)
		require.Equal(tr, tr.fault == panicking, panicked)
		reason = errBoom
	case tripped && tr.fault == cancelling:
		require.ErrorIs(tr, err, context.Canceled)
		reason = context.Canceled
	case (tr.fault == cutting || tr.fault == breaking) && int64(len(tr.got)) == tr.faultAt:
		require.NoError(tr, err)
	default:
		require.NoError(tr, err)
		if whole = !tripped || tr.fault != stopping || !tr.graph.reordered; whole { // a stop drops the follow-ups of a loop
			require.Len(tr, tr.got, len(want))
		}
	}
	tr.checkResults(want)
	tr.checkReports(whole, reason)
}

func (tr *trial) checkResults(want []int) {
	if !tr.graph.reordered {
		require.True(tr, slices.Equal(want[:len(tr.got)], tr.got), "want a prefix of %v, got %v", want, tr.got)
	}
	left := map[int]int{}
	for _, n := range want {
		left[n]++
	}
	for _, n := range tr.got {
		left[n]--
		require.GreaterOrEqual(tr, left[n], 0, "%d came too often", n)
	}
}

func (tr *trial) checkReports(whole bool, reason error) {
	if !tr.tracked {
		return
	}
	require.Len(tr, tr.reports, tr.taken)
	finished := map[int]int{} // the last of each partition's first run of finished inputs
	for number := range tr.taken {
		if err := tr.reports[number]; err != nil {
			require.False(tr, whole, "input %d: %v", number, err)
			if !errors.Is(err, pipeline.ErrClosed) { // which says that the input never entered the graph
				require.ErrorIs(tr, err, reason)
			}
		} else if last, ok := finished[number%3]; number < 3 || ok && last == number-3 {
			finished[number%3] = number
		}
	}
	if tr.checkpoints {
		require.Equal(tr, finished, tr.committed)
	}
}
