package pipeline

import (
	"runtime"
	"slices"
	"time"
)

// claims is the part of a pool that lets a worker take several jobs for one turn
// of the lock, while jobs are quick. The worker counts them off on an atomic of
// its own. Everything here needs the pool's lock.
//
// Any of those jobs may still turn out slow, and must then hold up neither the
// results before it nor the jobs after it. So any goroutine can collect the finished
// jobs of a claim, and revoke the claim on those that have not started:
//   - The reader collects before it sleeps. While it sleeps, each worker collects
//     its own results as they come.
//   - A worker that finds no job ready revokes every claim, and one that finds some
//     revokes the overdue claims first. A job that pauses or resumes revokes them all.
type claims[A, B any] struct {
	claimants []*worker[A, B] // those with a claim of several jobs, oldest claim first
	maxClaim  int             // under 2 if jobs are always claimed singly
	jobTime   time.Duration   // on average, in the latest claim that was timed; zero if unknown
	quickJobs int             // since a claim was last overdue
	epoch     time.Time       // zero until the clock is first needed
}

const (
	revoked = -1 // for worker.current

	claimTime    = 20 * time.Microsecond // enough to make the lock's share negligible
	claimOverdue = 50 * claimTime
	handOverTime = 60 * time.Nanosecond // roughly, of an item from one processor to another
	largestClaim = 256
	quickPerJob  = 16 // quick jobs in a row that earn one job of a claim
	minBacklog   = 16 // with fewer jobs ready, a worker does not even read the clock
)

// now is never zero.
func (c *claims[A, B]) now() time.Duration { return time.Since(c.epoch) + 1 }

// measure sizes the next claim from the time that so many jobs took.
func (c *claims[A, B]) measure(jobs int, took time.Duration) {
	if c.quickJobs = min(c.quickJobs+jobs, quickPerJob*c.maxClaim); took > claimOverdue {
		c.quickJobs = 0
	}
	c.jobTime = took / time.Duration(jobs)
}

// worthSpreading reports whether a job takes longer than moving its item to
// another processor would. If not, the pool does nothing to keep several busy.
func (c *claims[A, B]) worthSpreading() bool { return c.jobTime == 0 || c.jobTime > handOverTime }

// claim takes at least one of the ready jobs.
func (w *worker[A, B]) claim() {
	p, n := w.pool, 1
	w.claimedAt, w.collected = 0, 0
	if len(p.claimants) > 0 || p.maxClaim > 1 && p.ready.len >= minBacklog {
		if p.epoch.IsZero() {
			p.epoch = time.Now()
			// Half the capacity is to be left for the refill.
			p.maxClaim = min(p.maxClaim, p.cfg.capacity/(2*min(p.cfg.workers, runtime.GOMAXPROCS(0))))
		}
		w.claimedAt = p.now()
		p.revokeBefore(w.claimedAt - claimOverdue)
		n = max(1, min(p.quickJobs/quickPerJob, int(claimTime/max(p.jobTime, 1)), p.ready.len))
	}
	if n != len(w.claimed) {
		w.claimed = slices.Grow(w.claimed[:0], n)[:n]
	}
	for i := range w.claimed {
		p.ready.popInto(&w.claimed[i].job)
	}
	p.out.mu.setSpinning(n > 1 && p.worthSpreading())
	if n > 1 {
		w.current.Store(0)
		p.claimants = append(p.claimants, w)
	}
}

// collect passes the claimed jobs before the index end to the pool's finish, unless
// that has been done. It reports whether that woke the reader or the writer.
func (w *worker[A, B]) collect(end int) (woke bool) {
	if end <= w.collected {
		return false
	}
	finished := w.claimed[w.collected:end]
	w.collected = end
	woke = w.pool.finish(finished)
	clear(finished)
	return woke
}

func (w *worker[A, B]) collectFinished() (woke bool) { return w.collect(int(w.current.Load())) }

func (p *pool[A, B]) collectAll() (woke bool) {
	for _, w := range p.claimants {
		woke = w.collectFinished() || woke
	}
	return woke
}

// beforeReaderSleeps leaves the collecting to a worker that awaits a refill, if
// there is one. It is about to run, and the writer needs the reader's processor.
func (p *pool[A, B]) beforeReaderSleeps() {
	p.readerAsleep.Store(true)
	if p.awaitingRefill == 0 {
		p.collectAll()
	}
}

func (p *pool[A, B]) revokeAll() {
	for len(p.claimants) > 0 {
		p.revoke(len(p.claimants) - 1)
	}
}

// revokeBefore revokes the claims that were made before a time.
func (p *pool[A, B]) revokeBefore(t time.Duration) {
	for len(p.claimants) > 0 && p.claimants[0].claimedAt < t {
		p.revoke(0)
		p.quickJobs = 0
	}
}

// revoke leaves a claimant only its running job, and makes those after it ready
// again. They go back in their order among the others, so that jobs which wait for
// earlier ones cannot take every worker.
func (p *pool[A, B]) revoke(claimant int) {
	w := p.claimants[claimant]
	p.claimants = slices.Delete(p.claimants, claimant, claimant+1)
	current := int(w.current.Swap(revoked))
	w.collect(current)
	unstarted := w.claimed[current+1:]
	for i := range slices.Backward(unstarted) {
		p.ready.extendFront()
		at := 0
		for ; at+1 < p.ready.len && before(p.ready.at(at+1).seq, unstarted[i].seq); at++ {
			*p.ready.at(at) = *p.ready.at(at + 1)
		}
		*p.ready.at(at) = unstarted[i].job
	}
	clear(unstarted)
}
