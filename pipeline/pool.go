package pipeline

import (
	"context"
	"sync"
)

// A pool runs a stage that has Workers. The upstream stages submit jobs from
// one goroutine, workers claim them one at a time, so that a slow job strands no
// other, and the goroutine that opened the stage reads results from out.
//
// Everything is guarded by out.mu, and:
//   - out.promised counts the jobs submitted and not yet retired. A job retires
//     when it has finished and all its results are in out.
//   - While jobs are ready, either every worker is busy or one is waking. That
//     one wakes the next if it leaves any. Quick jobs therefore share one
//     wake-up, and slow ones spread over all the workers.
//   - In an ordered pool only the oldest job writes to out. Jobs that emit
//     early are claimed in order, so it has a worker whenever another job waits
//     for it, and itself waits only for the reader.
type pool[A, B any] struct {
	st     *stage
	cfg    config
	do     step[A, B]
	turns  turns[A] // nil unless jobs have keys
	out    *link[B]
	writer *meter // of the stage upstream

	ready     deque[job[A]]
	submitted uint
	claimable sync.Cond
	started   int
	idle      int
	waking    bool

	oldest     uint           // the first job not retired, if ordered
	early      deque[held[B]] // element i is for job oldest+i
	earlyTotal int            // results in early
	advanced   sync.Cond      // oldest has changed
}

type job[A any] struct {
	seq  uint
	item A
}

// held is the results of a job that is ahead of its turn.
type held[B any] struct {
	results  []B
	finished bool
}

func newPool[A, B any](st *stage, cfg config, do step[A, B], turns turns[A]) *pool[A, B] {
	p := &pool[A, B]{st: st, cfg: cfg, do: metered(st.meter, do), turns: turns, out: newLink[B](st, cfg.capacity, 1)}
	p.out.meter = nil // the stage's queue is its jobs, not its results
	p.claimable.L, p.advanced.L = &p.out.mu, &p.out.mu
	return p
}

// run pours out the results of the jobs that fill, which runs the stage
// upstream, submits.
func (p *pool[A, B]) run(upstream *node, to inlet[B], fill func()) {
	defer p.abandon()
	p.writer = p.st.meterOf(upstream)
	p.st.spawn(fill, p.out.closeWriter)
	p.out.drain(to)
}

func (p *pool[A, B]) abandon() {
	p.out.abandon()
	p.claimable.Broadcast()
	p.advanced.Broadcast()
}

// submit is the pool's inlet.
func (p *pool[A, B]) submit(items []A) (int, error) {
	out := p.out
	out.mu.Lock()
	if out.abandoned {
		return 0, out.unlock()
	}
	out.hold()
	out.promised += len(items)
	p.st.meter.addQueued(len(items))
	for i := range items {
		j := job[A]{p.submitted, items[i]}
		p.submitted++
		if p.turns == nil || p.turns.begin(j) {
			*p.ready.extend() = j
		}
	}
	if p.ready.len > 0 {
		p.wakeWorker()
	}
	if p.room() <= 0 {
		p.writer.block()
		for p.room() <= 0 && !out.abandoned {
			out.writable.Wait()
		}
		p.writer.unblock()
	}
	room := p.room()
	return room, out.unlock()
}

func (p *pool[A, B]) room() int { return p.cfg.capacity - p.out.promised - len(p.out.items) }

func (p *pool[A, B]) wakeWorker() {
	switch {
	case p.waking:
	case p.idle > 0:
		p.waking = true
		p.claimable.Signal()
	case p.started < p.cfg.workers:
		p.waking = true
		p.started++
		p.st.spawn(p.work, p.abandon)
	}
}

// work returns only when the pool is finished with or the run is aborted.
func (p *pool[A, B]) work() {
	st, out := p.st, p.out
	ctx := st.ctx
	st.labelGoroutine()
	var j job[A]
	emit := unmetered(st.meter, func(b B) error { return p.emitEarly(j.seq, b) })

	out.mu.Lock()
	p.waking = false
	for {
		for p.ready.len == 0 && !out.abandoned {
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
		if j = p.ready.pop(); p.ready.len > 0 {
			p.wakeWorker()
		}
		out.mu.Unlock()

		if ctx.Err() != nil {
			return
		}
		st.meter.addQueued(-1)
		last, ok, err := p.do(ctx, j.item, emit)
		if err != nil && st.failItem(err) != nil {
			return
		}

		out.mu.Lock()
		if ok && err == nil {
			p.deliver(j.seq, last)
		}
		p.finish(j.seq)
		if p.turns != nil {
			if next, ok := p.turns.end(j); ok {
				*p.ready.extend() = next
			}
		}
	}
}

// emitEarly delivers a result of a job that is still running, and waits while
// too many are undelivered.
func (p *pool[A, B]) emitEarly(seq uint, b B) error {
	if err := p.st.ctx.Err(); err != nil {
		return err
	}
	out := p.out
	out.mu.Lock()
	if out.abandoned {
		out.mu.Unlock()
		return context.Canceled
	}
	p.deliver(seq, b)
	for !p.inTurn(seq) && p.earlyTotal >= p.cfg.capacity && !out.abandoned {
		p.advanced.Wait()
	}
	if p.inTurn(seq) && len(out.items) >= p.cfg.capacity {
		out.awaitTake(nil)
	}
	return out.unlock()
}

func (p *pool[A, B]) inTurn(seq uint) bool { return p.cfg.unordered || seq == p.oldest }

func (p *pool[A, B]) deliver(seq uint, b B) {
	if p.inTurn(seq) {
		p.out.append(b)
		return
	}
	h := p.heldFor(seq)
	h.results = append(h.results, b)
	p.earlyTotal++
}

func (p *pool[A, B]) heldFor(seq uint) *held[B] {
	i := int(seq - p.oldest)
	for p.early.len <= i {
		p.early.extend()
	}
	return p.early.at(i)
}

func (p *pool[A, B]) finish(seq uint) {
	if !p.inTurn(seq) {
		p.heldFor(seq).finished = true
		return
	}
	out := p.out
	out.promised--
	p.oldest++
	if p.early.len > 0 {
		p.catchUp()
	}
	// Jobs without results change what the reader and the writer wait for, too.
	if len(out.items) == 0 {
		if out.promised == 0 {
			out.readable.Signal()
		}
		out.writable.Broadcast()
	}
}

// catchUp passes the turn on from a job that has just retired, through all
// those that finished early.
func (p *pool[A, B]) catchUp() {
	for p.early.advance(); p.early.len > 0; p.early.advance() {
		h := p.early.at(0)
		for _, b := range h.results {
			p.out.append(b)
		}
		p.earlyTotal -= len(h.results)
		clear(h.results)
		h.results = h.results[:0] // kept for a later job
		if !h.finished {
			break
		}
		h.finished = false
		p.out.promised--
		p.oldest++
	}
	p.advanced.Broadcast()
}
