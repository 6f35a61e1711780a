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
	st     *stage
	ctx    context.Context // for the stage's function
	cfg    config
	do     step[A, B]
	turns  turns[A] // nil unless jobs have keys
	out    *queue[B]
	writer *meter // of the stage upstream

	ready      deque[job[A]]
	submitted  uint
	unfinished int
	running    int
	claimable  sync.Cond
	idle       int
	waking     bool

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

func newPool[A, B any](st *stage, cfg config, do step[A, B], turns turns[A]) *pool[A, B] {
	p := &pool[A, B]{st: st, cfg: cfg, do: metered(st.meter, do), turns: turns, out: newQueue[B](st, 1)}
	p.ctx = &stageContext{Context: st.ctx, marked: st.ctx, sink: st.parent, pool: p}
	p.writer = st.meterOf(st.node.inputs[0])
	p.out.meter = nil // the stage's queue is its jobs, not its results
	p.claimable.L, p.advanced.L, p.resumable.L = &p.out.mu, &p.out.mu, &p.out.mu
	return p
}

// run passes on the results of the jobs that fill, which runs the stage
// upstream, submits.
func (p *pool[A, B]) run(emit bulkEmit[B], fill func() error) error {
	defer p.abandon()
	p.out.spawnWriter(p.st.scope, fill)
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
	for i := range c.items {
		j := job[A]{p.submitted, c.items[i], c.receipt(i)}
		p.submitted++
		if p.turns == nil || p.turns.begin(j) {
			*p.ready.extend() = j
		}
	}
	p.wakeWorker()
	room := p.room()
	if room <= 0 {
		p.writer.block()
		for ; room <= 0 && !out.abandoned; room = p.room() {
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
	st.labelGoroutine()
	var j job[A]
	var early *emitter[B]
	if p.cfg.emits {
		early = newEmitter(st, func(b B, r Receipt) error { return p.emitEarly(j.seq, b, r) })
	}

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
		if j = p.ready.pop(); st.deferred != nil && !p.claim(j.seq) {
			continue
		}
		p.running++
		p.wakeWorker()
		out.mu.Unlock()

		if st.ctx.Err() != nil {
			return
		}
		st.meter.addQueued(-1)
		result, ok, err := p.do(p.ctx, j.item, j.receipt, early)
		if err != nil && st.skips(err) {
			ok, err = false, nil
		}
		if err != nil && (st.deferred == nil || hasEnded(st.ctx)) {
			_ = st.fail(err)
			return
		}
		if err == nil && !ok {
			j.receipt.Release()
		}

		out.mu.Lock()
		p.running--
		if p.resuming > 0 {
			p.resumable.Broadcast()
		}
		if err == nil {
			if ok {
				p.deliver(j.seq, result, j.receipt)
			}
			p.finish(&j)
		}
		if st.deferred != nil {
			p.unclaim(j.seq, err)
		}
	}
}

// finish follows a job's last result.
func (p *pool[A, B]) finish(j *job[A]) {
	out := p.out
	p.unfinished--
	p.retire(j.seq)
	// Jobs without results change what the reader and the writer wait for, too.
	if out.waiting.len() == 0 && out.promised == 0 {
		out.readable.Signal()
	}
	if out.waiting.len() == 0 || p.cfg.maxJobs > 0 {
		out.writable.Broadcast()
	}
	if p.turns != nil {
		if next, ok := p.turns.end(*j); ok {
			*p.ready.extend() = next
		}
	}
}

// claim reports whether a job is to run, which none after a failed one is.
func (p *pool[A, B]) claim(seq uint) bool {
	if p.failure != nil && seq > p.failedJob {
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
	if err != nil && (p.failure == nil || seq < p.failedJob) {
		p.failure, p.failedJob = p.st.blame(err), seq
	}
	if p.failure == nil || slices.ContainsFunc(p.claimed, func(seq uint) bool { return seq < p.failedJob }) {
		return
	}
	for i := range p.ready.len { // a job that waits for its key has one of these before it
		if p.ready.at(i).seq < p.failedJob {
			return
		}
	}
	p.out.failure, p.out.promised = p.failure, 0
	p.out.readable.Signal()
}
