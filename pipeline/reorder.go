package pipeline

import "sync"

// reorder is the part of a pool that puts results back in the order of their jobs.
type reorder[B any] struct {
	oldest     uint                   // the first job not retired, if ordered
	early      deque[earlyResults[B]] // element i is for job oldest+i
	earlyTotal int                    // results in early
	advanced   sync.Cond
}

// earlyResults is the results of a job that is ahead of its turn.
type earlyResults[B any] struct {
	results  chunk[B]
	finished bool
}

// awaitTurn holds back a job that is not the oldest while too many results are early.
func (p *pool[A, B]) awaitTurn(seq uint) {
	for before(p.oldest, seq) && p.earlyTotal >= p.cfg.capacity && !p.out.abandoned {
		p.advanced.Wait()
	}
}

// inTurn reports whether the results of a job may go straight to the reader.
func (p *pool[A, B]) inTurn(seq uint) bool { return p.cfg.unordered || seq == p.oldest }

// deliverEarly keeps a result until the turn of its job comes.
func (p *pool[A, B]) deliverEarly(seq uint, b B, r Receipt) {
	p.earlyFor(seq).results.add(b, r)
	p.earlyTotal++
}

func (p *pool[A, B]) earlyFor(seq uint) *earlyResults[B] {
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
