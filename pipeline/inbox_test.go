package pipeline_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

type (
	request = *pipeline.Request[int, int]
	pending = *pipeline.Pending[int, int]
)

func negate(_ context.Context, r request) error {
	r.Reply(-r.Value, nil)
	return nil
}

func offer(t *testing.T, inbox *pipeline.Inbox[int, int], n int) (calls []pending) {
	for i := range n {
		calls = append(calls, inbox.Offer(t.Context(), i))
	}
	return calls
}

func failureOf(call pending) error {
	<-call.Done()
	_, err := call.Settle()
	return err
}

func TestEachCallerGetsItsOwnAnswerFromABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inbox := pipeline.NewInbox[int, int]()
		var callers sync.WaitGroup
		for n := range 500 {
			callers.Go(func() {
				got, err := inbox.Call(t.Context(), n)
				assert.NoError(t, err)
				assert.Equal(t, -n, got)
			})
		}
		synctest.Wait()
		inbox.Close()
		require.NoError(t, pipeline.Batch(inbox.Stream(), 64, time.Millisecond).Each(t.Context(), func(ctx context.Context, batch []request) error {
			for _, r := range batch {
				assert.Equal(t, t.Context(), r.Context())
				assert.NoError(t, negate(ctx, r))
			}
			return nil
		}, pipeline.Workers(3)))
		callers.Wait()
		_, err := inbox.Call(t.Context(), 0)
		assert.Equal(t, pipeline.ErrClosed, err)
	})
}

func TestFirstReplyWinsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inbox := pipeline.NewInbox[int, int]()
		defer background(t, pipeline.Map(inbox.Stream(), func(ctx context.Context, r request) (int, error) {
			r.Reply(1, nil)
			r.Reply(2, errBoom)
			return 0, pause(ctx, time.Hour)
		}))()
		start := time.Now()
		got, err := inbox.Call(t.Context(), 0)
		require.NoError(t, err)
		assert.Equal(t, 1, got)
		assert.Zero(t, time.Since(start))
	})
}

func TestAbortAnswersEveryCaller(t *testing.T) {
	inbox := pipeline.NewInbox[int, int]()
	calls := offer(t, inbox, 3)
	err := inbox.Stream().Each(t.Context(), func(_ context.Context, r request) error { return map[int]error{1: errBoom}[r.Value] })
	assert.Equal(t, pipeline.ErrNoReply, failureOf(calls[0]))
	assert.Equal(t, err, failureOf(calls[1]))
	require.ErrorIs(t, failureOf(calls[2]), errBoom)
	require.ErrorIs(t, failureOf(calls[2]), pipeline.ErrClosed, "it was never taken")
	require.ErrorIs(t, inbox.Stream().Drain(t.Context()), pipeline.ErrClosed, "a restart must not look like a clean exit")
}

func TestInboxClosesWhenItsRunCannotStartOrStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		inbox := pipeline.NewInbox[int, int]()
		early := inbox.Offer(t.Context(), 0)
		require.ErrorIs(t, pipeline.Batch(inbox.Stream(), 2, 0).Drain(ended), context.Canceled)
		require.ErrorIs(t, failureOf(early), pipeline.ErrClosed)
		require.ErrorIs(t, failureOf(inbox.Offer(t.Context(), 0)), pipeline.ErrClosed)

		inbox = pipeline.NewInbox[int, int]()
		calls := offer(t, inbox, 300)
		defer background(t, pipeline.Merge(pipeline.Take(pipeline.Buffer(inbox.Stream(), 9), 1), pipeline.FromChan(make(chan request))))()
		assert.Equal(t, pipeline.ErrNoReply, failureOf(calls[0]))
		for _, call := range calls[1:] {
			require.ErrorIs(t, failureOf(call), pipeline.ErrUnfinished)
		}
		assert.Equal(t, pipeline.ErrClosed, failureOf(inbox.Offer(t.Context(), 0)))
	})
}

func TestUntilClosesAnInboxAndServesEarlierCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inbox, stop := pipeline.NewInbox[int, int](), make(chan struct{})
		calls := offer(t, inbox, 5)
		time.AfterFunc(time.Second, func() { close(stop) })
		require.NoError(t, pipeline.Until(inbox.Stream(), stop).Each(t.Context(), func(ctx context.Context, r request) error {
			time.Sleep(time.Minute)
			assert.Equal(t, pipeline.ErrClosed, failureOf(inbox.Offer(ctx, 0)))
			return negate(ctx, r)
		}))
		for _, call := range calls {
			require.NoError(t, failureOf(call))
		}
	})
}

func TestAbandonedCallsAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c census
		inbox := pipeline.NewInbox[*blob, int]()
		patient := inbox.Offer(t.Context(), nil)
		for n := range 1000 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			b, _ := c.make(ctx, n)
			_, err := inbox.Call(ctx, b)
			require.Equal(t, context.DeadlineExceeded, err)
			cancel()
		}
		assert.LessOrEqual(t, c.alive(), 2)
		_, err := inbox.Offer(t.Context(), new(blob)).Settle()
		assert.Equal(t, pipeline.ErrWithdrawn, err)
		ctx, cancel := context.WithCancel(t.Context())
		unsettled := inbox.Offer(ctx, new(blob))
		cancel()

		inbox.Close()
		assert.Len(t, collect(t, inbox.Stream()), 1)
		_, err = patient.Settle()
		assert.Equal(t, pipeline.ErrNoReply, err)
		_, err = unsettled.Settle()
		assert.Equal(t, context.Canceled, err)
	})
}

func TestRequestThatWasTakenNeverGetsErrClosed(t *testing.T) {
	inbox, closed := pipeline.NewInbox[int, int](), pipeline.NewInbox[int, int]()
	closed.Close()
	call := inbox.Offer(t.Context(), 0)
	require.ErrorIs(t, inbox.Stream().Each(t.Context(), func(ctx context.Context, r request) error {
		_, err := closed.Call(ctx, r.Value)
		return errors.Join(err, errBoom)
	}), pipeline.ErrClosed)
	require.ErrorIs(t, failureOf(call), errBoom)
	require.ErrorAs(t, failureOf(call), new(*pipeline.StageError))
	require.NotErrorIs(t, failureOf(call), pipeline.ErrClosed)
}
