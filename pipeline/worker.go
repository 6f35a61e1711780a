package pipeline

import (
	"slices"
	"sync/atomic"
	"time"
)

// A worker is one goroutine of a pool, and the jobs that it has claimed.
type worker[A, B any] struct {
	pool    *pool[A, B]
	claimed []claimedJob[A, B]
	single  [1]claimedJob[A, B] // the array of claimed until it needs a longer one

	// These are for a claim of several jobs: see [claims].
	current   atomic.Int32  // the index in claimed of the running job, or revoked
	collected int           // how many of claimed have been passed to pool.finish
	claimedAt time.Duration // by claims.now; zero if the claim is not timed
}

// A claimedJob has a place for its result, which the worker fills without the lock.
type claimedJob[A, B any] struct {
	job[A]
	result    B
	hasResult bool
}

// work is the goroutine of a worker. It returns only when the pool has been
// abandoned or the stage's context has ended.
func (p *pool[A, B]) work() {
	st, out := p.st, p.out
	st.labelGoroutine()
	w := &worker[A, B]{pool: p}
	w.claimed = w.single[:]
	do := p.do
	if p.flatMap != nil {
		do = p.flatMapWork(&w.single[0].job)
	}
	do = metered(st.meter, do)

	out.mu.Lock()
	p.waking = false
	for w.awaitJobs() {
		out.mu.Unlock()
		last, err := w.runJobs(do)
		if err != nil && (st.deferred == nil || hasEnded(st.ctx)) {
			_ = st.fail(err)
			return
		}
		out.mu.Lock()
		w.endClaim(last, err)
	}
	out.mu.Unlock()
}

// awaitJobs waits until it can claim jobs, and does. It reports false once the
// pool has been abandoned. It needs the lock.
func (w *worker[A, B]) awaitJobs() bool {
	p := w.pool
	w.awaitRefill()
	for {
		for !p.mayStart() && !p.out.abandoned {
			p.idle++
			p.claimable.Wait()
			p.idle--
			p.waking = false
		}
		if p.out.abandoned {
			return false
		}
		if p.ready.len == 0 {
			p.revokeAll()
		} else if w.claim(); p.st.deferred == nil || p.mayRun(w.claimed[0].seq) {
			break
		}
	}
	if p.running++; !p.waking && p.running < p.cfg.workers {
		p.wakeWorker()
	}
	return true
}

// runJobs runs the claimed jobs until none is left, one fails or the claim is
// revoked. It returns the index of the last that it came to.
func (w *worker[A, B]) runJobs(do Func[A, B]) (last int, _ error) {
	p, st, claimed := w.pool, w.pool.st, w.claimed
	stageCtx, ctx, meter, ordered := st.ctx, p.ctx, st.meter, !p.cfg.unordered
	for i := 0; ; i++ {
		if err := stageCtx.Err(); err != nil {
			return i, err
		}
		meter.addQueued(-1)
		j := &claimed[i]
		var err error
		j.result, err = do(ctx, j.item)
		if j.hasResult = err == nil; err != nil {
			if !isNoResult(err) && !st.skips(err) {
				return i, err
			}
			j.receipt.Release()
		}
		if i+1 == len(claimed) || !w.current.CompareAndSwap(int32(i), int32(i+1)) {
			return i, nil
		}
		// Either this sees the reader asleep, or the reader has seen the new current.
		// In order, even a job without a result may let later results out.
		if (err == nil || ordered) && p.readerAsleep.Load() {
			p.out.mu.Lock()
			w.noteWake(w.collectFinished())
			p.out.mu.Unlock()
		}
	}
}

// endClaim finishes the jobs up to the last that ran, which ended with err. It
// needs the lock.
func (w *worker[A, B]) endClaim(last int, err error) {
	p := w.pool
	if w.claimedAt != 0 {
		p.claimants = slices.DeleteFunc(p.claimants, func(claimant *worker[A, B]) bool { return claimant == w })
		p.measure(last+1, p.now()-w.claimedAt)
	}
	if p.running--; p.resuming > 0 {
		p.resumable.Broadcast()
	}
	seq := w.claimed[last].seq
	if err == nil {
		w.noteWake(w.collect(last + 1))
	}
	if p.st.deferred != nil {
		p.jobEnded(seq, err)
	}
}

// noteWake records that this goroutine has woken the pool's reader or writer.
func (w *worker[A, B]) noteWake(woke bool) {
	if woke {
		w.pool.waker = w
	}
}

// awaitRefill gives up the processor until the pool's writer has run, if half the
// jobs are gone and this worker has woken the writer, or the reader that will wake
// it. It never waits for a user's function. It needs the lock.
//
// The scheduler queues a woken goroutine behind the one that woke it. With a worker
// on every processor, the refill would start only when all had run out of jobs, and
// all but one processor would idle meanwhile. runtime.Gosched would serve too,
// except beside busy goroutines, to which each call would give a whole time slice.
func (w *worker[A, B]) awaitRefill() {
	p, out := w.pool, w.pool.out
	if p.waker != w || p.ready.len == 0 || p.ready.len > p.cfg.capacity/2 || !p.worthSpreading() || out.abandoned {
		return
	}
	p.waker = nil
	readerWoken := out.readerWaiting && out.waiting.len() > 0
	if p.writerState == writerWoken || p.writerState == writerWaiting && readerWoken {
		p.awaitingRefill++
		p.writerRan.Wait()
		p.awaitingRefill--
		if p.readerAsleep.Load() { // it has left this to us
			w.noteWake(p.collectAll())
		}
	}
}
