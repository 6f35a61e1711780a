package pipeline

import (
	"context"
	"slices"
	"sync"
)

// A pool runs a stage that has Workers. The upstream stages submit jobs from
// one goroutine, workers claim them one at a time, so that a slow job strands no
// other, and the goroutine that opened the stage reads results from out.
//
// Everything is guarded by out.mu, and:
//   - out.promised counts the jobs submitted and not yet retired. A job retires
//     when it has finished and all its results are in out.
//   - At most cfg.workers jobs are running. A paused job is not, and keeps its
//     goroutine, so there can be more goroutines than that.
//   - While a job is ready and may start, a goroutine is waking. That one wakes
//     the next if it leaves any. Quick jobs therefore share one wake-up, and slow
//     ones spread over all the workers.
//   - In an ordered pool only the oldest job writes to out. Jobs that emit
//     early are claimed in order, so it has a goroutine whenever another job
//     waits for it, and itself waits only for the reader.
type pool[A, B any] struct {
	st       *stage
	ctx      context.Context // for the stage's function
	cfg      config
	do       Func[A, B]
	emitting func(context.Context, A, func(B) error) error // takes the place of do for a FlatMap
	turns    turns[A]                                      // nil unless jobs have keys
	out      *queue[B]
	writer   *meter // of the stage upstream

	ready      deque[job[A]]
	submitted  uint
	unfinished int
	running    int
	claimable  sync.Cond
	idle       int
	waking     bool
	full       bool // submit waits for room, and has not been signalled

	pauses
	reorder[B]

	// These are used only if the stage defers its failure.
	claimed   []uint // the jobs that are running or paused
	failure   error  // of the earliest job that has failed
	failedJob uint
}

type job[A any] struct {
	seq     uint
	item    A
	receipt Receipt
}

// before compares the numbers of two jobs, which may have wrapped around.
func before(a, b uint) bool { return int(a-b) < 0 }

func newPool[A, B any](st *stage, cfg config, do Func[A, B], turns turns[A]) *pool[A, B] {
	p := &pool[A, B]{st: st, cfg: cfg, do: do, turns: turns, out: newQueue[B](st, 1)}
	if p.ctx = st.ctx; !cfg.serial {
		p.ctx = &stageContext{Context: st.ctx, marked: st.ctx, sink: st.parent, pool: p}
	}
	p.writer = st.meterOf(st.node.inputs[0])
	p.out.meter = nil // the stage's queue is its jobs, not its results
	p.claimable.L, p.advanced.L, p.resumable.L = &p.out.mu, &p.out.mu, &p.out.mu
	return p
}

// run passes on the results of the jobs that fill, which runs the stage
// upstream, submits.
func (p *pool[A, B]) run(emit bulkEmit[B], fill func() error) error {
	defer p.abandon()
	var failure error
	p.st.spawn(func() { failure = fill() }, func() { p.out.closeWriter(failure) })
	return p.out.drain(emit)
}

func (p *pool[A, B]) abandon() {
	p.out.abandon()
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
	out.holdCircuit()
	out.promised += c.len()
	p.unfinished += c.len()
	p.st.meter.addQueued(c.len())
	items, receipts := c.items, c.receipts
	for i := range items {
		j := p.ready.extend() // filled in place, which is much quicker than a copy
		if j.seq, j.item = p.submitted, items[i]; i < len(receipts) {
			j.receipt = receipts[i]
		}
		if p.submitted++; p.turns != nil && !p.turns.begin(j) {
			*j = job[A]{}
			p.ready.len--
		}
	}
	p.wakeWorker()
	room := p.room()
	if room <= 0 {
		p.writer.block()
		for ; room <= 0 && !out.abandoned; room = p.room() {
			p.full = true
			out.writable.Wait()
		}
		p.writer.unblock()
	}
	return room, out.unlock()
}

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
	return p.ready.len > 0 && p.running+p.setAside < p.cfg.workers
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

// work returns only when the pool is finished with or its context has ended.
func (p *pool[A, B]) work() {
	st, out := p.st, p.out
	ctx, defers := st.ctx, st.deferred != nil
	st.labelGoroutine()
	var j job[A]
	do := p.do
	if p.emitting != nil {
		do = p.emittingEarly(&j)
	}
	do = metered(st.meter, do)

	out.mu.Lock()
	p.waking = false
	for {
		for !p.mayStart() && !out.abandoned {
			j = job[A]{} // let go of the item
			p.idle++
			p.claimable.Wait()
			p.idle--
			p.waking = false
		}
		if out.abandoned {
			out.mu.Unlock()
			return
		}
		if p.ready.popInto(&j); defers && !p.claim(j.seq) {
			continue
		}
		if p.running++; !p.waking && p.running < p.cfg.workers {
			p.wakeWorker()
		}
		out.mu.Unlock()

		if ctx.Err() != nil {
			return
		}
		st.meter.addQueued(-1)
		result, err := do(p.ctx, j.item)
		ok := err == nil
		if !ok && (isNoResult(err) || st.skips(err)) {
			err = nil
			j.receipt.Release()
		} else if !ok && (!defers || hasEnded(ctx)) {
			_ = st.fail(err)
			return
		}

		out.mu.Lock()
		if p.running--; p.resuming > 0 {
			p.resumable.Broadcast()
		}
		if err == nil {
			p.finish(&j, result, ok)
		}
		if defers {
			p.unclaim(j.seq, err)
		}
	}
}

// finish delivers a job's result, if ok, and retires the job when it can.
func (p *pool[A, B]) finish(j *job[A], result B, ok bool) {
	out := p.out
	p.unfinished--
	if !p.inTurn(j.seq) {
		if p.aheadFor(j.seq).finished = true; ok {
			p.deliverEarly(j.seq, result, j.receipt)
		}
	} else {
		if ok {
			out.add(result, j.receipt)
		}
		out.promised--
		if p.oldest++; p.early.len > 0 {
			p.catchUp()
		}
	}
	// Jobs without results change what the reader and the writer wait for, too.
	if out.promised == 0 && out.waiting.len() == 0 {
		out.readable.Signal()
	}
	if p.full && (out.waiting.len() == 0 || p.cfg.maxJobs > 0) {
		p.full = false
		out.writable.Broadcast()
	}
	if p.turns != nil {
		p.turns.end(j, &p.ready)
	}
}

// claim reports whether a job is to run, which none after a failed one is.
func (p *pool[A, B]) claim(seq uint) bool {
	if p.failure != nil && before(p.failedJob, seq) {
		return false
	}
	p.claimed = append(p.claimed, seq)
	return true
}

// unclaim notes how a job ended. Once one has failed and all those before it
// have finished, the results end with that failure.
func (p *pool[A, B]) unclaim(seq uint, err error) {
	i, last := slices.Index(p.claimed, seq), len(p.claimed)-1
	p.claimed[i], p.claimed = p.claimed[last], p.claimed[:last]
	if err != nil && (p.failure == nil || before(seq, p.failedJob)) {
		p.failure, p.failedJob = trace(p.st.blame(err), p.st.node), seq
	}
	if p.failure == nil || slices.ContainsFunc(p.claimed, func(seq uint) bool { return before(seq, p.failedJob) }) {
		return
	}
	for i := range p.ready.len { // a job that waits for its key has one of these before it
		if before(p.ready.at(i).seq, p.failedJob) {
			return
		}
	}
	p.out.failure, p.out.promised = p.failure, 0
	p.out.readable.Signal()
}
