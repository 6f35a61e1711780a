package durable

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// When a process dies, any job of any of its queues may be to blame. So a job is
// buried for that only if the store had it marked as alone in its process, and this
// file keeps the mark true: it is set while the process's other workers are paused
// and hold no job, and removed before they go on.
//
// Every pause has a time limit, since the job may be waiting for another queue's,
// or they for it. Past the limit it runs on unmarked. If it crashes then, it is not
// buried, and the next limit is twice as long.

// isolationPoll is how often workers look at each other during an isolation. They
// share no channel, since they may be in different synctest bubbles.
const isolationPoll = 20 * time.Millisecond

// process has the running workers of all queues and stores.
var process = workerSet{workers: map[*worker]struct{}{}}

type workerSet struct {
	// The owner is the only worker that may start a job, if there is one. A worker
	// counts a job as held before it reads this, and an owner sets this before it reads
	// the counts, so one of them sees the other.
	owner atomic.Pointer[worker]

	mu      sync.Mutex
	workers map[*worker]struct{}
}

func (s *workerSet) add(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.workers {
		if other.run == w.run {
			other.sharesRun.Store(true)
			w.sharesRun.Store(true)
		}
	}
	s.workers[w] = struct{}{}
}

func (s *workerSet) remove(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.workers, w)
}

// pauses reports whether w must start no job, because another worker is the owner.
func (s *workerSet) pauses(w *worker) bool {
	owner := s.owner.Load()
	return owner != nil && owner != w
}

// others reports whether there are workers besides w, and whether one holds a job.
func (s *workerSet) others(w *worker) (exist, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.workers {
		if other != w {
			exist, busy = true, busy || other.held.Load() > 0
		}
	}
	return exist, busy
}

// An isolation tries to have one job run alone in its process.
type isolation struct {
	ready atomic.Bool // the job may start, alone or not
	alone atomic.Bool // it is marked in the store
	end   func()      // lets the other workers go on; call it once the job is settled
}

// startIsolation begins the isolation of job, which must be all that w holds.
func (w *worker) startIsolation(job claimed) *isolation {
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.run))
	var running sync.WaitGroup
	iso := &isolation{end: func() { cancel(); running.Wait() }}
	running.Go(func() {
		if err := w.isolate(ctx, iso, job); ctx.Err() == nil {
			_ = w.recordFailure(err)
		}
		iso.ready.Store(true)
		w.wakeUp()
	})
	return iso
}

// isolate returns when the job is no longer alone, or cannot be, or ctx ends.
func (w *worker) isolate(ctx context.Context, iso *isolation, job claimed) error {
	limit := w.pauseLimit(job.Tries)
	if exist, _ := process.others(w); exist && limit == 0 || !process.owner.CompareAndSwap(nil, w) {
		return nil
	}
	resumeOthers := sync.OnceFunc(func() { process.owner.Store(nil) })
	defer resumeOthers()
	// If the store is out of reach, the others wait no longer than the lease lasts.
	lease := job.batch.lease
	defer context.AfterFunc(lease.Context(), resumeOthers)()

	for start := time.Now(); ; {
		if _, busy := process.others(w); !busy {
			break
		}
		if time.Since(start) >= limit || sleep.For(ctx, isolationPoll) != nil {
			return nil
		}
	}
	if err := w.queue.MarkAlone(ctx, job.Ref, true); err != nil {
		return err
	}
	iso.alone.Store(true)
	iso.ready.Store(true)
	w.wakeUp()

	for start := time.Now(); sleep.For(ctx, isolationPoll) == nil; {
		if exist, _ := process.others(w); exist && time.Since(start) >= limit || lease.Err() != nil {
			iso.alone.Store(false)
			return w.queue.MarkAlone(ctx, job.Ref, false)
		}
	}
	return nil
}

// endIsolation ends the worker's isolation, if it has one.
func (w *worker) endIsolation() {
	if w.isolation != nil {
		w.isolation.end()
		w.isolation = nil
	}
}
