package pipeline

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// A pauser is a pool, as one of its jobs sees it.
type pauser interface {
	// pause lets another job have the worker of job seq while wait runs, and returns
	// when that has one again. mayHold says whether it may hold what other jobs need.
	// It may return without a worker once the pool's context has ended.
	pause(seq uint, mayHold bool, wait func())
}

// pauses is the part of a pool that knows its paused jobs.
//
// If jobs that wait for a paused one took every worker, it could never resume. A job
// is taken to be awaited if the pool is ordered, or if it may hold something. So:
//   - Later jobs leave one worker to the oldest awaited job. The oldest job of all
//     can then always run, so jobs that wait only for earlier ones cannot deadlock.
//   - While a job may hold something, new jobs leave a second worker to the other
//     awaited jobs, since the oldest may need what one of those holds.
type pauses struct {
	paused    int    // jobs whose wait is not over
	resuming  int    // jobs that wait for a worker, which they get before new jobs do
	awaited   []uint // those paused or resuming jobs that others may wait for, oldest first
	holding   int    // those of them that may hold something
	setAside  int    // workers that new jobs may not take
	resumable sync.Cond
}

func (p *pauses) updateSetAside() {
	p.setAside = p.resuming + min(len(p.awaited), 1+min(p.holding, 1))
}

// placeOf returns how many awaited jobs are older than job seq.
func (p *pauses) placeOf(seq uint) int {
	place, _ := slices.BinarySearchFunc(p.awaited, seq, func(a, b uint) int { return int(a - b) })
	return place
}

func (p *pool[A, B]) mayResume(seq uint) bool {
	return p.running+min(p.placeOf(seq), 1) < p.cfg.workers
}

func (p *pool[A, B]) pause(seq uint, mayHold bool, wait func()) {
	out, awaited := p.out, mayHold || !p.cfg.unordered
	p.st.meter.leave()
	p.everPaused.Store(true)
	out.mu.Lock()
	p.closeList()
	p.running--
	p.paused++
	if awaited {
		p.awaited = slices.Insert(p.awaited, p.placeOf(seq), seq)
	}
	if mayHold {
		p.holding++
	}
	p.updateSetAside()
	p.wakeWorker()
	p.resumable.Broadcast()
	out.writable.Broadcast()
	out.mu.Unlock()

	wait()

	out.mu.Lock()
	p.closeList() // so that the next job to end frees a worker
	p.paused--
	p.resuming++
	p.updateSetAside()
	for !p.mayResume(seq) && !out.abandoned {
		p.resumable.Wait()
	}
	p.resuming--
	p.running++
	if awaited {
		place := p.placeOf(seq)
		p.awaited = slices.Delete(p.awaited, place, place+1)
		p.resumable.Broadcast() // another may now be the oldest
	}
	if mayHold {
		p.holding--
	}
	p.updateSetAside()
	p.wakeWorker()
	out.mu.Unlock()
	p.st.meter.enter()
}

// pauseFor sleeps within a stage's function. In a stage with Workers, other jobs
// may use the worker meanwhile.
func pauseFor(ctx context.Context, d time.Duration) (err error) {
	c := stageContextOf(ctx)
	if c == nil || c.pool == nil {
		return sleep.For(ctx, d)
	}
	onWorker, mayHold := inspectCallers()
	if !onWorker {
		return sleep.For(ctx, d)
	}
	c.pool.pause(c.seq, mayHold, func() { err = sleep.For(ctx, d) })
	if err == nil && c.marked.Err() != nil {
		return c.marked.Err()
	}
	return err
}
