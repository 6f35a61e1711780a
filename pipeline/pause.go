package pipeline

import (
	"context"
	"sync"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// A pauser is a pool, as one of its jobs sees it.
type pauser interface {
	// pause lets another job have the caller's worker while wait runs, and returns
	// when the caller has one again. With reserve, one worker is kept from new jobs
	// meanwhile. It may return without a worker once the pool's context has ended.
	pause(reserve bool, wait func())
}

// pauses is the part of a pool that knows its paused jobs.
type pauses struct {
	paused    int // jobs whose wait is not over
	reserving int // those of them for which a worker is kept
	resuming  int // jobs that wait for a worker, which they get before new jobs do
	setAside  int // workers that new jobs may not take, since reserving or resuming jobs need them
	resumable sync.Cond
}

func (p *pauses) updateSetAside() { p.setAside = p.resuming + min(p.reserving, 1) }

func (p *pool[A, B]) pause(reserve bool, wait func()) {
	out, reserving := p.out, 0
	if reserve {
		reserving = 1
	}
	p.st.meter.leave()
	p.everPaused.Store(true)
	out.mu.Lock()
	p.closeList()
	p.running--
	p.paused++
	p.reserving += reserving
	p.updateSetAside()
	p.wakeWorker()
	p.resumable.Broadcast()
	out.writable.Broadcast()
	out.mu.Unlock()

	wait()

	out.mu.Lock()
	p.closeList() // so that the next job to end frees a worker
	p.paused--
	p.reserving -= reserving
	p.resuming++
	p.updateSetAside()
	// Jobs that wait for their turn to emit may be waiting for this very one.
	for p.running >= p.cfg.workers && p.running > p.awaitingTurn && !out.abandoned {
		p.resumable.Wait()
	}
	p.resuming--
	p.running++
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
	c.pool.pause(mayHold, func() { err = sleep.For(ctx, d) })
	if err == nil && c.marked.Err() != nil {
		return c.marked.Err()
	}
	return err
}
