package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline"
)

// A queueWatcher takes a minute over each item, and then says what it sees.
type queueWatcher struct {
	queue *pipeline.InputQueue[int]
	start time.Time
}

func (w queueWatcher) Item(_ context.Context, n int, r pipeline.Receipt, emit emitString) error {
	time.Sleep(time.Minute)
	seen := fmt.Sprint(n, slices.Collect(w.queue.Waiting()))
	if until, filled := w.queue.Filled(); filled {
		seen += fmt.Sprint(" filled until ", until.Sub(w.start))
	}
	return emit(seen, r)
}

func (queueWatcher) Deadline() time.Time                                 { return time.Time{} }
func (queueWatcher) Expire(context.Context, time.Time, emitString) error { return nil }
func (queueWatcher) Flush(context.Context, emitString) error             { return nil }

func TestAnInputQueueShowsWhatWaitsAndWhenItWasFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		streams := []ints{pipeline.Buffer(paced(6, time.Second), 3), count(0)}
		got := collect(t, pipeline.HoldMerged(streams, func(q *pipeline.InputQueue[int]) pipeline.Holder[int, string] {
			return queueWatcher{q, start}
		}))
		assert.Equal(t, []string{"0 [1 2 3]", "1 [2 3 4 5]", "2 [3 4 5]", "3 [4 5] filled until 1m1s", "4 [5]", "5 []"}, got)
	})
}

// A stopWatcher closes stop on its one item, and notes what its queue says before and after.
type stopWatcher struct {
	queueWatcher
	stop chan struct{}
}

func (w stopWatcher) Item(_ context.Context, _ int, r pipeline.Receipt, emit emitString) error {
	before := w.queue.Stopped()
	close(w.stop)
	return emit(fmt.Sprint(before, w.queue.Stopped()), r)
}

func TestAnInputQueueShowsAStopExceptInALoopOn(t *testing.T) {
	var seen []string
	watched := func(in ints) ints {
		stop := make(chan struct{})
		notes := pipeline.HoldMerged([]ints{pipeline.Until(in, stop)}, func(q *pipeline.InputQueue[int]) pipeline.Holder[int, string] {
			return stopWatcher{queueWatcher{queue: q}, stop}
		})
		return pipeline.Map(notes, func(_ context.Context, note string) (int, error) {
			seen = append(seen, note)
			return 0, nil
		})
	}
	collect(t, watched(count(1)))
	collect(t, pipeline.LoopOn(newLedger(func(int) []int { return nil }, 0), watched))
	assert.Equal(t, []string{"false true", "false false"}, seen)
}
