package pipeline

import (
	"sync/atomic"
	"time"
)

// A worker is one goroutine of a pool, and the jobs that it has claimed.
type worker[A, B any] struct {
	pool    *pool[A, B]
	ctx     stageContext        // for the stage's function
	claimed []claimedJob[A, B]  // the job that it claimed under the lock, then those that it claimed without
	single  job[A]              // the job, if it is not from a list
	first   [1]claimedJob[A, B] // the array of claimed until it needs a longer one

	// These are for quick jobs: see [claims].
	list        *jobList[A]   // where it claims further jobs, or nil
	finished    atomic.Int32  // how many of claimed any goroutine may collect
	collectable int           // a reading of that, for retireInOrder
	collected   int           // how many have been passed to pool.finish
	startedAt   time.Duration // by claims.now; zero if the jobs are not timed
}

// A claimedJob has a place for its result, which the worker fills without the lock.
type claimedJob[A, B any] struct {
	*job[A]
	result    B
	hasResult bool
}

func newWorker[A, B any](p *pool[A, B]) *worker[A, B] {
	w := &worker[A, B]{pool: p, ctx: stageContext{Context: p.st.ctx, marked: p.st.ctx, sink: p.st.parent, pool: p}}
	w.claimed = w.first[:]
	return w
}

// work is the goroutine of a worker. It returns only when the pool has been
// abandoned or the stage's context has ended.
func (p *pool[A, B]) work() {
	st, out := p.st, p.out
	st.labelGoroutine()
	w := newWorker(p)
	do := p.do
	if p.flatMap != nil {
		do = p.flatMapWork(&w.ctx, &w.single)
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
		if w.claim() && (p.st.deferred == nil || p.mayRun(w.single.seq)) {
			break
		}
	}
	if p.running++; !p.waking && p.running < p.cfg.workers {
		p.wakeWorker()
	}
	return true
}

// runJobs runs the claimed job, and then more from the worker's list until that has
// none left or one fails. It returns the index in claimed of the last.
func (w *worker[A, B]) runJobs(do Func[A, B]) (last int, _ error) {
	p, st, claimed, list := w.pool, w.pool.st, w.claimed, w.list
	stageCtx, ctx, meter, ordered := st.ctx, &w.ctx, st.meter, !p.cfg.unordered
	for i := 0; ; i++ {
		if err := stageCtx.Err(); err != nil {
			return i, err
		}
		meter.addQueued(-1)
		j := &claimed[i]
		ctx.seq = j.seq
		var err error
		j.result, err = do(ctx, j.item)
		if j.hasResult = err == nil; err != nil {
			if !isNoResult(err) && !st.skips(err) {
				return i, err
			}
			j.receipt.Release()
		}
		if list == nil {
			return i, nil
		}
		// In this order, so that closeList collects this job if the next was claimed.
		w.finished.Store(int32(i + 1))
		next := list.claim()
		if next == nil {
			return i, nil
		}
		claimed[i+1].job = next
		// Either this sees the reader asleep, or the reader has seen this job finished.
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
	if w.startedAt != 0 {
		p.timed, p.jobTime = true, (p.now()-w.startedAt)/time.Duration(last+1)
	}
	if w.list != nil {
		w.leaveList()
	}
	if p.running--; p.resuming > 0 {
		p.resumable.Broadcast()
	}
	seq := w.single.seq // a pool that defers failures uses no lists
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
	if p.waker != w || !p.worthSpreading() || out.abandoned {
		return
	}
	if left := p.ready.len + p.list.unclaimed(); left == 0 || left > p.cfg.capacity/2 {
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
