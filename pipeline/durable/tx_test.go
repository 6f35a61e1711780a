package durable_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

func TestAddTxStandsOrFallsWithTheTransaction(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		require.ErrorIs(t, d.within(t.Context(), func(tx transaction) error { return errors.Join(tx.add(q, job{Value: 1, ID: "id"}), errBoom) }), errBoom)
		require.NoError(t, d.within(t.Context(), func(tx transaction) error { return tx.add(q, job{Value: 2, ID: "id"}) }))
		assert.Equal(t, []int{2}, workOff(t, q, nil))

		err := d.within(t.Context(), func(tx transaction) error { return tx.add(open(t, new(storetest.Memory)), job{}) })
		require.ErrorContains(t, err, "the queue is not in a")
	})
}

func TestOnlyTheCommitOfDoneTxMarksAJobDone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(2), durable.Backoff(0, 0))
		add(t, q, job{Value: 1}, job{Value: 2}, job{Value: 3})
		seen := workOff(t, q, func(tk *task) {
			if tk.Value < 10 {
				tk.Then(job{Value: 10 * tk.Value})
			}
			_ = d.within(t.Context(), func(tx transaction) error {
				require.NoError(t, tx.apply(tk))
				if tk.Value == 3 || tk.Value == 2 && tk.Attempt == 1 {
					return errBoom
				}
				return nil
			})
			if tk.Value == 1 {
				tk.Fail(errBoom) // too late
			}
		})
		assert.ElementsMatch(t, []int{1, 2, 2, 3, 3, 10, 20}, seen)
		assert.Equal(t, []int{1, 2, 10, 20}, effects(t, d))
		require.Len(t, dead(t, q), 1)
		assert.Equal(t, "the transaction of DoneTx did not commit", dead(t, q)[0].Error)
	})
}

func TestDoneTxTakesABatchAndMayBeRetried(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		add(t, q, numbered(0, 250, "")...)
		require.NoError(t, pipeline.Batch(q.UntilEmpty(), 100, time.Hour).Each(t.Context(), func(ctx context.Context, batch []*task) error {
			require.ErrorIs(t, d.within(ctx, func(tx transaction) error { return errors.Join(tx.done(append(batch, batch[0])...), errBoom) }), errBoom)
			return d.within(ctx, func(tx transaction) error { return tx.apply(batch...) })
		}))
		assert.Equal(t, upTo(250), effects(t, d))
		assert.Zero(t, counts(t, q))
	})
}

func TestFailedTaskInABatchCostsTheOthersNoAttempt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(1))
		add(t, q, numbered(0, 5, "")...)
		require.NoError(t, pipeline.Batch(q.UntilEmpty(), 5, time.Hour).Each(t.Context(), func(ctx context.Context, batch []*task) error {
			for _, tk := range batch {
				if tk.Value == 2 {
					tk.Fail(errBoom)
				}
			}
			if err := d.within(ctx, func(tx transaction) error { return tx.apply(batch...) }); err != nil {
				for _, tk := range batch {
					tk.Fail(err)
				}
			}
			return nil
		}))
		assert.Equal(t, []int{0, 1, 3, 4}, effects(t, d))
		require.Equal(t, durable.Counts{Dead: 1}, counts(t, q))
		assert.Equal(t, "boom", dead(t, q)[0].Error)
	})
}

func TestDoneTxReportsMisuse(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(1))
		done := func(tk *task) error { return d.within(t.Context(), func(tx transaction) error { return tx.done(tk) }) }
		require.ErrorContains(t, done(new(task)), "a task did not come from a queue")

		add(t, q, job{})
		workOff(t, q, func(tk *task) {
			tk.Fail(errBoom)
			require.ErrorContains(t, done(tk), "a task has failed: boom")
		})

		add(t, q, job{})
		assert.Len(t, workOff(t, q, func(tk *task) {
			twice := func(tx transaction) error { return errors.Join(tx.done(tk), tx.done(tk)) }
			require.ErrorIs(t, d.within(t.Context(), twice), durable.ErrLeaseLost)
		}), 1, "the retries are not free")

		add(t, q, job{})
		err := q.UntilEmpty().Each(t.Context(), func(_ context.Context, tk *task) error {
			defer tk.Then(job{})
			return done(tk)
		})
		require.ErrorContains(t, err, "Then was called after DoneTx")
	})
}
