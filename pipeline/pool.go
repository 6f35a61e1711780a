package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
)

// A pool runs a stage that has Workers. Its writer, the goroutine of the stages
// upstream, submits a job for each item. Workers claim and run the jobs. Its reader,
// the goroutine that opened the stage, takes the results from out.
//
// Everything is guarded by out.mu, "the lock", and:
//   - out.promised counts the jobs submitted and not yet retired. A job retires
//     when it has finished and all its results are in out.
//   - At most cfg.workers jobs are running. A paused job is not, and keeps its
//     goroutine, so there can be more goroutines than that.
//   - While a job is yet to start and may do so, a worker is waking. That one wakes
//     the next if it leaves any. Quick jobs therefore share one wake-up, and slow
//     ones spread over all the workers.
//   - In an ordered pool only the oldest job writes to out. Jobs are claimed in
//     order, so the oldest has a goroutine whenever another job waits for it, and
//     itself waits only for the reader.
type pool[A, B any] struct {
	st      *stage
	cfg     config
	do      Func[A, B]
	flatMap func(context.Context, A, func(B) error) error // takes the place of do
	keys    keyLocks[A]                                   // nil unless jobs have keys
	out     *queue[B]

	ready      deque[job[A]]
	submitted  uint      // the number of the next job
	unfinished int       // jobs submitted and not yet passed to finish
	running    int       // workers that have claimed a job, unless it is paused
	claimable  sync.Cond // a job may start
	idle       int       // workers that wait on claimable
	waking     bool      // a worker has been signalled or started, and is yet to run

	writerMeter    *meter
	writerState    writerState
	writerRan      sync.Cond     // the writer has woken from a wait for room
	awaitingRefill int           // workers that wait on writerRan
	waker          *worker[A, B] // the last to have woken the reader or the writer

	claims[A, B]
	pauses
	reorder[B]
	jobFailures

	_            [64]byte    // keeps the writes above off the cache line that workers read for each job
	readerAsleep atomic.Bool // the reader sleeps, and no result has woken it yet
	everPaused   atomic.Bool // some job has paused; read by eachOfSlice
}

type writerState uint8

const (
	writerRunning writerState = iota
	writerWaiting             // for room
	writerWoken               // by a worker, and yet to run
)

type job[A any] struct {
	seq     uint
	item    A
	receipt Receipt
}

// before compares the numbers of two jobs, which may have wrapped around.
func before(a, b uint) bool { return int(a-b) < 0 }

// newPool returns a pool whose jobs call do. If that is nil, the caller sets flatMap.
func newPool[A, B any](st *stage, cfg config, do Func[A, B], keys keyLocks[A]) *pool[A, B] {
	p := &pool[A, B]{st: st, cfg: cfg, do: do, keys: keys, out: newQueue[B](st, 1)}
	p.writerMeter = st.meterOf(st.node.inputs[0])
	p.out.meter = nil // the stage's queue is its jobs, not its results
	lock := &p.out.mu
	p.claimable.L, p.writerRan.L, p.advanced.L, p.resumable.L = lock, lock, lock, lock
	p.out.beforeSleep = p.beforeReaderSleeps
	// A FlatMap, a pool that defers failures and one with maxJobs must each know at all
	// times which jobs have started or finished.
	p.useLists = do != nil && st.deferred == nil && cfg.maxJobs == 0
	return p
}

// run calls fill on a new goroutine, where it runs the stages upstream and submits
// their items. Meanwhile it passes the results to emit.
func (p *pool[A, B]) run(emit bulkEmit[B], fill func() error) error {
	defer p.abandon()
	var failure error
	p.st.spawn(func() { failure = fill() }, func() { p.out.closeWriter(failure) })
	return p.out.drain(emit)
}

// abandon ends every wait in the pool, and lets no further job start.
func (p *pool[A, B]) abandon() {
	p.out.abandon()
	p.out.mu.Lock()
	p.closeList()
	p.out.mu.Unlock()
	p.writerRan.Broadcast()
	p.claimable.Broadcast()
	p.advanced.Broadcast()
	p.resumable.Broadcast()
}

// submit is the pool's bulkEmit.
func (p *pool[A, B]) submit(c chunk[A]) (int, error) {
	out := p.out
	out.mu.Lock()
	if out.refuses() {
		return 0, out.unlock()
	}
	out.holdActivity()
	out.promised += c.len()
	p.unfinished += c.len()
	p.st.meter.addQueued(c.len())
	items, receipts := c.items, c.receipts
	for i := range items {
		j := p.ready.extend() // filled in place, which is much quicker than a copy
		if j.seq, j.item = p.submitted, items[i]; i < len(receipts) {
			j.receipt = receipts[i]
		}
		if p.submitted++; p.keys != nil && !p.keys.lock(j) {
			*j = job[A]{}
			p.ready.len--
		}
	}
	p.wakeWorker()
	room := p.room()
	if room <= 0 {
		p.writerMeter.block()
		for ; room <= 0 && !out.abandoned; room = p.room() {
			p.writerState = writerWaiting
			out.writable.Wait()
			p.writerState = writerRunning
			p.writerRan.Broadcast()
		}
		p.writerMeter.unblock()
	}
	return room, out.unlock()
}

// room returns how many more jobs the pool may accept.
func (p *pool[A, B]) room() int {
	undelivered := p.out.waiting.len()
	room := p.cfg.capacity - p.out.promised - undelivered
	if p.cfg.maxJobs == 0 {
		return room
	}
	if undelivered >= max(p.st.node.queueSize(), p.cfg.workers) {
		return 0
	}
	return min(room, p.cfg.maxJobs-(p.unfinished-p.paused))
}

func (p *pool[A, B]) mayStart() bool {
	return (p.ready.len > 0 || p.list != nil) && p.running+p.setAside < p.cfg.workers
}

func (p *pool[A, B]) wakeWorker() {
	if p.waking || !p.mayStart() {
		return
	}
	if p.waking = true; p.idle > 0 {
		p.claimable.Signal()
	} else {
		p.st.spawn(p.work, p.abandon)
	}
}

// finish delivers the results of jobs, and retires those that it can, and clears them.
// noteProgress must follow.
func (p *pool[A, B]) finish(jobs []claimedJob[A, B]) {
	out := p.out
	p.unfinished -= len(jobs)
	for i := range jobs {
		j := &jobs[i]
		if !p.inTurn(j.seq) {
			if p.earlyFor(j.seq).finished = true; j.hasResult {
				p.deliverEarly(j.seq, j.result, j.receipt)
			}
		} else {
			if j.hasResult {
				out.add(j.result, j.receipt)
			}
			out.promised--
			if p.oldest++; p.early.len > 0 {
				p.catchUp()
			}
		}
		if p.keys != nil {
			p.keys.unlock(j.job, &p.ready)
		}
		*j.job = job[A]{}
	}
	clear(jobs)
}

// noteProgress wakes the reader and the writer if finished jobs have ended their
// waits, and reports whether either is about to run because of that.
func (p *pool[A, B]) noteProgress() (woke bool) {
	out := p.out
	if out.waiting.len() > 0 && p.readerAsleep.Load() {
		p.readerAsleep.Store(false)
		woke = true
	}
	// Jobs without results change what the reader and the writer wait for, too.
	if out.promised == 0 && out.waiting.len() == 0 {
		out.readable.Signal()
	}
	if p.writerState == writerWaiting && (out.waiting.len() == 0 || p.cfg.maxJobs > 0) && p.room() > 0 {
		p.writerState, woke = writerWoken, true
		out.writable.Broadcast()
	}
	return woke
}
