package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline"
)

// overdue has a deadline in the past from its first item until its last, and
// emits the most calls of Expire that it saw in a row.
type overdue struct{ left, inARow, most int }

func (o *overdue) Item(context.Context, int, func(int) error) error {
	o.left, o.inARow = o.left-1, 0
	synctest.Wait() // for the alarm, and for the source to fill the queue
	return nil
}

func (o *overdue) Deadline() time.Time {
	if o.left == 0 {
		return time.Time{}
	}
	return time.Now().Add(-time.Second)
}

func (o *overdue) Expire(context.Context, time.Time, func(int) error) error {
	o.inARow++
	o.most = max(o.most, o.inARow)
	return nil
}

func (o *overdue) Flush(_ context.Context, emit func(int) error) error { return emit(o.most) }

func TestDeadlineInThePastStarvesNoItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		most := collect(t, pipeline.Process(count(1000), func() pipeline.Processor[int, int] { return &overdue{left: 1000} }))
		assert.Contains(t, [][]int{{1}, {2}}, most)
	})
}
