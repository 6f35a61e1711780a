package durable

import (
	"context"
	"encoding/json"
	"iter"
	"math"
	"time"
)

// deadPage is how many dead jobs are in memory at once.
const deadPage = 64

// A DeadJob will not be tried again, unless it is given to [Queue.Requeue].
type DeadJob[T any] struct {
	Value T               // zero if JSON cannot be decoded
	JSON  json.RawMessage // the value as it is stored
	ID    string
	Key   string
	Error string // the cause of its last failure, cut to 4 KiB
	Died  time.Time

	seq int64
}

// Dead returns the jobs that are dead when the iteration begins, oldest first.
// An error ends it. No connection is held while the loop's body runs, so that may
// call any method of the queue.
func (q *Queue[T]) Dead(ctx context.Context) iter.Seq2[DeadJob[T], error] {
	return func(yield func(DeadJob[T], error) bool) {
		for after, end := int64(0), int64(math.MaxInt64); after < end; {
			page, last, err := q.stored.Dead(ctx, after, deadPage)
			if err != nil {
				yield(DeadJob[T]{}, q.wrapError("list dead jobs", err))
				return
			}
			end = min(end, last)
			for _, d := range page {
				job := DeadJob[T]{JSON: d.Value, ID: d.ID, Key: d.Key, Error: d.Cause, Died: d.Died, seq: d.Seq}
				if unmarshal(d.Value, &job.Value) != nil {
					job.Value = *new(T)
				}
				if after = d.Seq; after > end || !yield(job, nil) {
					return
				}
			}
		}
	}
}

// Requeue turns dead jobs, as [Queue.Dead] gave them, into new jobs with all their
// attempts. One whose ID is queued or running stays dead. Jobs that are no longer
// dead are ignored.
func (q *Queue[T]) Requeue(ctx context.Context, jobs ...DeadJob[T]) error {
	return q.wrapError("requeue", q.removeDead(ctx, jobs, true))
}

// Delete deletes dead jobs, as [Queue.Dead] gave them. Nothing else ever does.
func (q *Queue[T]) Delete(ctx context.Context, jobs ...DeadJob[T]) error {
	return q.wrapError("delete", q.removeDead(ctx, jobs, false))
}

func (q *Queue[T]) removeDead(ctx context.Context, jobs []DeadJob[T], requeue bool) error {
	if len(jobs) == 0 {
		return nil
	}
	seqs := make([]int64, len(jobs))
	for i, job := range jobs {
		seqs[i] = job.seq
	}
	return q.stored.RemoveDead(ctx, seqs, requeue)
}
