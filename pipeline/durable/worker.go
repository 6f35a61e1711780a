package durable

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/lease"
	"github.com/braid/braid/pipeline/durable/store"
)

// minReconnectTime is the least that other workers get to come back after an outage.
// It is longer than a store pauses between its tries to reconnect.
const minReconnectTime = time.Second

// A worker is one run of a queue's stream. This file has what it does in the
// background: it keeps its lease, frees the jobs of dead workers, and gives back
// jobs that the pipeline is slow to take.
type worker struct {
	config
	id         int64
	queue      store.Queue
	run        context.Context // ends when the run is aborted
	untilEmpty bool
	claimer    claimer

	wake    chan struct{}                      // signalled when Take may have a new answer
	lease   atomic.Pointer[lease.Lease[int64]] // the latest, which may have ended; nil before the first
	batch   atomic.Pointer[batch]              // the current one, or nil
	held    atomic.Int64                       // jobs claimed and not yet settled
	failure atomic.Pointer[error]              // the worker's own, for which no job is to blame
	untaken *time.Timer                        // fires when the rest of batch should go back
	stop    func()

	sharesRun atomic.Bool // its run has had another queue's stream too

	// These belong to the goroutine of Take and Wait.
	suspect   *claimed      // waits to run alone
	isolating bool          // a suspect is waiting or running
	isolation *isolation    // of that suspect from other workers, on its last attempt
	paused    bool          // the last Take had nothing because of another worker's isolation
	waitStep  time.Duration // the latest interval at which UntilEmpty polled
}

func startWorker(run context.Context, queue store.Queue, c config, untilEmpty bool) *worker {
	w := &worker{config: c, id: newID(), queue: queue, run: run, untilEmpty: untilEmpty, wake: make(chan struct{}, 1)}
	w.claimer = claimer{queue: queue, worker: w.id, perKey: c.perKey, size: 1}
	w.untaken = time.NewTimer(store.Never)
	process.add(w)

	keeper := lease.NewKeeper(lease.Config[int64]{TTL: c.ttl, Lost: ErrLeaseLost, Renew: func(ctx context.Context, ids []int64) ([]int64, error) {
		return ids, queue.Renew(ctx, w.id, c.ttl)
	}})
	stopWatching := queue.Watch(w.noteNewJobs)
	ctx, cancel := context.WithCancel(context.WithoutCancel(run))
	var background sync.WaitGroup
	background.Go(func() {
		if err := w.maintain(ctx, keeper); ctx.Err() == nil {
			_ = w.recordFailure(err)
		}
	})
	w.stop = func() {
		cancel()
		background.Wait()
		stopWatching()
		keeper.Stop(ErrLeaseLost)
		process.remove(w)
	}
	return w
}

// recordFailure makes err the worker's failure, which Take returns from then on, unless
// it is nil or the run has ended already.
func (w *worker) recordFailure(err error) error {
	if err != nil && w.run.Err() == nil {
		w.failure.CompareAndSwap(nil, &err)
		w.wakeUp()
	}
	return err
}

func (w *worker) noteNewJobs(from int64) {
	w.claimer.noteNewJobs(from)
	w.wakeUp()
}

func (w *worker) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// maintain is the background work: it takes the lease, searches for orphans, and gives
// back untaken jobs. It returns when ctx ends or the store fails.
//
// A lease that has lapsed is taken again under the same ID. Whichever jobs
// nobody has freed in between are then still this worker's.
func (w *worker) maintain(ctx context.Context, keeper *lease.Keeper[int64]) error {
	// What made this worker's lease lapse, such as an outage, may have hit the
	// others too. They get time to come back before they are taken for dead.
	for firstSearch := time.Duration(0); ; firstSearch = max(w.ttl/2, minReconnectTime) {
		sent := keeper.Now()
		if err := w.queue.Renew(ctx, w.id, w.ttl); err != nil {
			return err
		}
		l := keeper.Hold(w.id, sent)
		w.lease.Store(l)
		w.noteNewJobs(0)
		for search := time.NewTimer(firstSearch); l.Err() == nil; {
			var err error
			select {
			case <-search.C:
				began := time.Now()
				err = w.freeOrphans(ctx, l)
				search.Reset(pauseAfter(min(w.ttl/4, pollInterval), time.Since(began)))
			case <-w.untaken.C:
				err = w.giveBack(ctx, w.batch.Load().close(true)...)
			case <-l.Context().Done():
			case <-ctx.Done():
				err = ctx.Err()
			}
			if err != nil {
				return err
			}
		}
	}
}

// freeOrphans charges a crash to the jobs of dead workers, and returns them.
func (w *worker) freeOrphans(ctx context.Context, own *lease.Lease[int64]) error {
	orphans, err := w.queue.Orphans(ctx)
	if err != nil || len(orphans) == 0 || own.Err() != nil {
		return err
	}
	jobsOf := map[int64]int{}
	for _, job := range orphans {
		jobsOf[job.Worker]++
	}
	var returned []store.Return
	for _, job := range orphans {
		if job.Worker != w.id { // this worker can seem dead if the store's clock jumps
			met := crash{cause: errWorkerDied, aloneInWorker: jobsOf[job.Worker] == 1, aloneInCrash: job.Alone}
			returned = append(returned, w.crashed(uncharged(job), met))
		}
	}
	defer w.noteNewJobs(0)
	return w.queue.Settle(ctx, nil, returned)
}
