package pipeline

import (
	"context"
	"sync"
)

// reorder is the part of a pool that puts results back in the order of their jobs.
type reorder[B any] struct {
	oldest       uint            // the first job not retired, if ordered
	early        deque[ahead[B]] // element i is for job oldest+i
	earlyTotal   int             // results in early
	awaitingTurn int             // running jobs that wait for oldest to advance
	advanced     sync.Cond
}

// ahead is the results of a job that is ahead of its turn.
type ahead[B any] struct {
	results  chunk[B]
	finished bool
}

// emitEarly is the emit of a job's function. It waits while too many results are
// undelivered. Unlike the other methods here it takes the lock, which also keeps
// apart calls that overlap.
func (p *pool[A, B]) emitEarly(w *worker[A, B], token uint32, b B) error {
	if m := p.st.meter; m != nil {
		m.leave()
		defer m.enter()
	}
	out := p.out
	out.mu.Lock()
	if w.token != token {
		out.mu.Unlock()
		return p.st.refuseEmit(tooLate)
	}
	seq, r := w.job.seq, w.job.receipt.Clone() // if the result goes nowhere, that leaves the job's item unfinished
	err := p.st.ctx.Err()
	if err == nil && !out.abandoned {
		if p.inTurn(seq) {
			out.add(b, r)
		} else {
			p.deliverEarly(seq, b, r)
			p.awaitTurn(seq)
		}
		if out.waiting.len() >= p.cfg.capacity && p.inTurn(seq) {
			out.awaitTake(nil)
		}
	}
	if err == nil && out.abandoned {
		if err = context.Canceled; w.token == token {
			r.Clone() // never released: the function may give up on its item, and return nil
		}
	}
	out.mu.Unlock()
	return err
}

func (p *pool[A, B]) awaitTurn(seq uint) {
	for before(p.oldest, seq) && p.earlyTotal >= p.cfg.capacity && !p.out.abandoned {
		p.awaitingTurn++
		p.resumable.Broadcast()
		p.advanced.Wait()
		p.awaitingTurn--
	}
}

func (p *pool[A, B]) inTurn(seq uint) bool { return p.cfg.unordered || seq == p.oldest }

func (p *pool[A, B]) deliverEarly(seq uint, b B, r Receipt) {
	p.aheadFor(seq).results.add(b, r)
	p.earlyTotal++
}

func (p *pool[A, B]) aheadFor(seq uint) *ahead[B] {
	i := int(seq - p.oldest)
	for p.early.len <= i {
		p.early.extend()
	}
	return p.early.at(i)
}

// catchUp passes the turn on from a job that has just retired, through all
// those that finished early.
func (p *pool[A, B]) catchUp() {
	for p.early.advance(); p.early.len > 0; p.early.advance() {
		next := p.early.at(0)
		p.out.addAll(next.results)
		p.earlyTotal -= next.results.len()
		next.results.reset() // its arrays are kept for a later job
		if !next.finished {
			break
		}
		next.finished = false
		p.out.promised--
		p.oldest++
	}
	p.advanced.Broadcast()
}
