package pipeline

import (
	"runtime"
	"slices"
	"time"
)

// claims is the part of a pool that lets workers run many quick jobs for one turn
// of the lock. The first few ready jobs are moved to a [jobList], from which workers
// claim them one by one with an atomic counter. Everything here needs the pool's lock.
//
// It is tempting to give each worker several jobs of its own instead. But jobs would
// then start out of order, and those that wait for their neighbours could take every
// worker while the neighbours sat unstarted behind them.
type claims[A, B any] struct {
	list      *jobList[A]     // the open one, or nil; its jobs come before those in ready
	spare     []*jobList[A]   // closed, and used by no worker
	claimants []*worker[A, B] // the workers that have claimed from the open list
	useLists  bool
	parallel  int           // how many workers can compute at once; zero until the clock is first needed
	epoch     time.Time     // when that was
	timed     bool          // jobTime has been measured
	jobTime   time.Duration // on average, for the latest worker that was timed; zero if the clock is too coarse
}

const (
	listTime     = 20 * time.Microsecond // of work for each worker, which makes the lock's share negligible
	handOverTime = 60 * time.Nanosecond  // roughly, of an item from one processor to another
	longestList  = 1024
	minBacklog   = 16 // with fewer jobs ready, a worker does not even read the clock
)

// now is never zero.
func (c *claims[A, B]) now() time.Duration { return time.Since(c.epoch) + 1 }

// worthSpreading reports whether a job takes longer than moving its item to
// another processor would. If not, the pool does nothing to keep several busy.
func (c *claims[A, B]) worthSpreading() bool { return c.jobTime == 0 || c.jobTime > handOverTime }

// claim takes the first job that is yet to start. If the open list turns out to
// have none left, it closes that instead, and reports false.
func (w *worker[A, B]) claim() bool {
	p := w.pool
	w.startedAt, w.collected = 0, 0
	if p.list != nil || p.useLists && p.ready.len >= minBacklog {
		if p.parallel == 0 {
			p.parallel, p.epoch = min(p.cfg.workers, runtime.GOMAXPROCS(0)), time.Now()
		}
		if w.startedAt = p.now(); p.list == nil {
			p.openList()
		}
	}
	p.out.mu.setSpinning(p.list != nil && p.worthSpreading())
	if p.list == nil {
		p.ready.popInto(&w.single)
		w.claimed[0].job = &w.single
		return true
	}
	first := p.list.claim()
	if first == nil {
		w.noteWake(p.closeList())
		return false
	}
	if n := 1 + p.list.unclaimed(); n > len(w.claimed) {
		w.claimed = make([]claimedJob[A, B], max(n, 2*len(w.claimed)))
	}
	w.claimed[0].job, w.list = first, p.list
	w.list.users++
	w.finished.Store(0)
	p.claimants = append(p.claimants, w)
	return true
}

// openList moves ready jobs to a new list, if they are known to be quick. A paused
// job keeps its list from being used again, so many of those put a stop to new ones.
func (p *pool[A, B]) openList() {
	if !p.timed || p.jobTime > listTime/2 || p.paused >= p.cfg.workers {
		return
	}
	// Half the capacity is to be left for the refill.
	n := min(p.parallel*int(listTime/max(p.jobTime, 1)), p.ready.len, p.cfg.capacity/2, longestList)
	if last := len(p.spare) - 1; last >= 0 {
		p.list, p.spare = p.spare[last], p.spare[:last]
	} else {
		p.list = new(jobList[A])
	}
	p.list.next.Store(0)
	p.list.jobs = slices.Grow(p.list.jobs[:0], n)[:n]
	for i := range p.list.jobs {
		p.ready.popInto(&p.list.jobs[i])
	}
}

// closeList makes the unclaimed jobs of the open list, if any, ready again, so that
// each worker comes for the lock after its running job. It collects the finished
// jobs, and reports whether that woke the reader or the writer.
func (p *pool[A, B]) closeList() (woke bool) {
	if p.list == nil {
		return false
	}
	unclaimed := p.list.close()
	for _, j := range slices.Backward(unclaimed) {
		p.ready.pushFront(j)
	}
	clear(unclaimed)
	woke = p.collectAll()
	p.list, p.claimants = nil, p.claimants[:0]
	return woke
}

// leaveList ends the worker's use of its list, which it has found empty.
func (w *worker[A, B]) leaveList() {
	p, l := w.pool, w.list
	if l == p.list {
		w.noteWake(p.closeList())
	}
	if l.users--; l.users == 0 {
		p.spare = append(p.spare, l)
	}
	w.list = nil
}
