package durable

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/braid/braid/internal/grace"
	"github.com/braid/braid/pipeline/durable/store"
)

// This file moves jobs from the store to the pipeline, and back.

const (
	giveBackAfter  = 50 * time.Millisecond // for a claimed job to wait for the pipeline
	claimAheadFrom = 512                   // jobs in a batch
)

// next returns the next job to run, if there is one now. A job that must run
// alone waits until it is all that the worker holds, and no other is claimed
// until it has been settled.
func (w *worker) next(ctx context.Context) (job claimed, ok bool, err error) {
	for err == nil && ctx.Err() == nil {
		if failure := w.failure.Load(); failure != nil {
			return job, false, *failure
		}
		w.paused = process.pauses(w)
		if w.paused {
			return job, false, w.giveBackUnstarted(ctx)
		}
		if w.suspect != nil {
			if !w.suspectMayStart() {
				break
			}
			job, w.suspect = *w.suspect, nil
			if job.batch.lease.Err() == nil {
				return job, true, nil
			}
			err = w.giveBack(ctx, uncharged(job.Running))
			continue
		}
		if w.isolating {
			if w.held.Load() > 0 { // the suspect is still running
				break
			}
			w.isolating = false
			w.endIsolation()
		}
		b := w.batch.Load()
		if b == nil {
			if b = w.claim(ctx); len(b.jobs) == 0 {
				return job, false, b.err
			}
			w.beginBatch(ctx, b)
			continue
		}
		switch job, ok = b.take(); {
		case !ok:
			err = w.endBatch(ctx, b, false)
		case w.mustRunAlone(job.Tries):
			err = w.endBatch(ctx, b, true)
			w.suspect, w.isolating, w.claimer.size = new(job), true, 1
		case job.Crashes > 0 && len(b.jobs) > maxClaimAfterCrash:
			err = w.endBatch(ctx, b, true)
			return job, err == nil, err
		default:
			return job, true, nil
		}
	}
	return job, false, err
}

// suspectMayStart reports whether the suspect is as alone as it is going to be. On
// its last attempt that concerns the whole process, as isolation.go explains.
func (w *worker) suspectMayStart() bool {
	if w.held.Load() > 1 {
		return false
	}
	if w.isolation == nil && w.isLastAttempt(w.suspect.Tries) {
		w.isolation = w.startIsolation(*w.suspect)
	}
	return w.isolation == nil || w.isolation.ready.Load()
}

// giveBackUnstarted gives back every job that the pipeline has not taken.
func (w *worker) giveBackUnstarted(ctx context.Context) error {
	if suspect := w.suspect; suspect != nil {
		w.suspect = nil
		return w.giveBack(ctx, uncharged(suspect.Running))
	}
	if b := w.batch.Load(); b != nil {
		return w.endBatch(ctx, b, true)
	}
	return nil
}

// claim returns a new batch, which may be empty.
func (w *worker) claim(ctx context.Context) *batch {
	b := &batch{worker: w, lease: w.lease.Load()}
	if b.lease == nil || b.lease.Err() != nil {
		return b
	}
	// A cancelled claim might still commit, and its jobs would be stuck until the TTL.
	ctx, release := grace.Extend(ctx)
	defer release()
	if jobs, err := w.claimer.claim(ctx); err != nil {
		b.err = err
	} else {
		b.jobs = jobs
		w.held.Add(int64(len(jobs)))
	}
	return b
}

// beginBatch makes b the current batch. If the pipeline is fast enough to have earned
// a large one, the next is claimed meanwhile.
func (w *worker) beginBatch(ctx context.Context, b *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.jobs) >= claimAheadFrom && !b.closed {
		next := make(chan *batch, 1)
		go func() { next <- w.claim(ctx) }()
		b.ahead = sync.OnceValue(func() *batch { return <-next })
	}
	b.began, w.waitStep = time.Now(), 0
	w.batch.Store(b)
	w.untaken.Reset(giveBackAfter)
}

// endBatch ends the current batch. It goes on to one that was claimed ahead, unless
// b is cut short.
func (w *worker) endBatch(ctx context.Context, b *batch, cutShort bool) error {
	w.untaken.Stop()
	w.batch.Store(nil)
	elapsed := time.Since(b.began)
	untaken := b.close(cutShort)
	var next *batch
	if b.ahead != nil {
		next = b.ahead() // only then is the claimer free
	}
	w.claimer.resize(b.jobs, b.taken, elapsed)
	b.mu.Lock()
	b.jobs, b.ahead = nil, nil // its tasks keep b
	b.mu.Unlock()
	if next != nil && next.err != nil {
		return next.err
	}
	if next != nil && len(next.jobs) > 0 && !cutShort {
		w.beginBatch(ctx, next)
	}
	return w.giveBack(ctx, untaken...)
}

func (w *worker) giveBack(ctx context.Context, returned ...store.Return) error {
	if len(returned) == 0 {
		return nil
	}
	ctx, release := grace.Extend(ctx)
	defer release()
	return w.settle(ctx, settlement{returned: returned})
}

// A settlement is jobs that leave the worker in one transaction.
type settlement struct {
	done     []store.Done
	returned []store.Return
	size     int  // of the follow-ups
	unblocks bool // some job has follow-ups, or makes room in its key
}

// settle stores a settlement. It tells the claimer itself of the jobs that this makes
// ready, which is quicker than the store's notification.
func (w *worker) settle(ctx context.Context, s settlement) error {
	jobs := len(s.done) + len(s.returned)
	if jobs == 0 {
		return nil
	}
	if err := w.queue.Settle(ctx, s.done, s.returned); err != nil {
		return err
	}
	from := int64(math.MaxInt64)
	for _, d := range s.done {
		if len(d.Then) > 0 {
			from = min(from, d.Seq)
		}
	}
	for _, r := range s.returned {
		if r.Delay == 0 {
			from = min(from, r.Seq)
		}
	}
	if s.unblocks || len(s.returned) > 0 {
		w.claimer.noteNewJobs(from)
	}
	w.held.Add(-int64(jobs))
	w.wakeUp()
	return nil
}
