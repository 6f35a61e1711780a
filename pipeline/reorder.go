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

// emitEarly delivers a result of a job that is still running, and waits while
// too many are undelivered. Unlike the other methods here, it takes the lock.
func (p *pool[A, B]) emitEarly(seq uint, b B, r Receipt) error {
	if err := p.st.ctx.Err(); err != nil {
		return err
	}
	out := p.out
	out.mu.Lock()
	if out.abandoned {
		out.mu.Unlock()
		return context.Canceled
	}
	p.deliver(seq, b, r)
	for !p.inTurn(seq) && p.earlyTotal >= p.cfg.capacity && !out.abandoned {
		p.awaitingTurn++
		p.resumable.Broadcast()
		p.advanced.Wait()
		p.awaitingTurn--
	}
	if p.inTurn(seq) && out.waiting.len() >= p.cfg.capacity {
		out.awaitTake(nil)
	}
	abandoned := out.abandoned
	if out.mu.Unlock(); abandoned {
		return context.Canceled
	}
	return nil
}

func (p *pool[A, B]) inTurn(seq uint) bool { return p.cfg.unordered || seq == p.oldest }

func (p *pool[A, B]) deliver(seq uint, b B, r Receipt) {
	if p.inTurn(seq) {
		p.out.add(b, r)
		return
	}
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

// retire follows a job's last result. If the job had the turn, it passes that
// on, through all the jobs that finished early.
func (p *pool[A, B]) retire(seq uint) {
	if !p.inTurn(seq) {
		p.aheadFor(seq).finished = true
		return
	}
	p.out.promised--
	p.oldest++
	if p.early.len == 0 {
		return
	}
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
