package pipeline

import (
	"errors"
	"fmt"
	"sync/atomic"
)

const oneEach = "the body of a LoopOn must yield one result for each item"

// An audit checks that the body of a LoopOn yields one result for each item,
// since its queue would wait forever for one that is lost. It counts what every
// stage emits: for each item, by means of its receipt, and in all. Only the
// totals cover the items that have been through a batch or a Process.
type audit struct {
	source *stage // of the queue; set before the first item
	body   graph  // its first stage is the queue, and its last yields the results
	totals tally
}

// A tally has a count for each stage of the body.
type tally []atomic.Int64

// An account is the tally of one item.
type account struct {
	counter
	audit  *audit
	tally  tally
	merged atomic.Bool // with other items, so that its result cannot be told from theirs
}

func newAudit(c *circuit, body *node) *audit {
	a := &audit{body: graphOf(body)}
	a.totals = make(tally, len(a.body.nodes))
	c.onQuiet = a.checkTotals
	return a
}

// open returns the receipt for an item that enters the body.
func (a *audit) open() Receipt {
	acc := &account{audit: a, tally: make(tally, len(a.totals))}
	return acc.issue(acc)
}

// close takes the receipt of a result that leaves the body.
func (a *audit) close(r Receipt) error {
	if acc := accountOf(r); acc != nil && acc.tally.results() > 1 {
		a.fail(acc.tally, +1, errors.New("it multiplied an item, but "+oneEach))
	}
	r.Release()
	return a.source.live.Err()
}

func accountOf(r Receipt) *account {
	if r.isZero() {
		return nil
	}
	acc, _ := r.counter.owner.(*account)
	return acc
}

func (t tally) results() int64 { return t[len(t)-1].Load() }

func (acc *account) finish() {
	if acc.tally.results() == 0 && !acc.merged.Load() {
		acc.audit.fail(acc.tally, -1, errors.New("it dropped an item, but "+oneEach+"; let a result say that the item failed, as Fallback can"))
	}
}

func (a *audit) checkTotals() {
	var excess int64
	a.source.circuit.ifQuiet(func() { excess = a.totals.results() - a.totals[0].Load() })
	if excess != 0 {
		a.fail(a.totals, excess, fmt.Errorf("%s, and is off by %+d", oneEach, excess))
	}
}

// fail blames the last stage that has emitted more than it was given or, if
// results are missing, any other number.
func (a *audit) fail(t tally, excess int64, err error) {
	var culprit *node
	for i, n := range a.body.nodes {
		change := t[i].Load()
		for _, in := range n.inputs {
			change -= t[a.body.id(in)].Load()
		}
		if (change > 0 || change < 0 && excess < 0) && (culprit == nil || n.depth >= culprit.depth) {
			culprit = n
		}
	}
	if culprit.kind == "Branch" {
		culprit = culprit.inputs[0] // the fork that a branch belongs to
	}
	if !hasEnded(a.source.ctx) {
		a.source.record(a.source.stage(culprit).blame(err))
	}
}

// count notes that a stage has emitted an item, and returns the receipt that
// goes on with it.
func (a *audit) count(stage int, r Receipt) Receipt {
	a.totals[stage].Add(1)
	if acc := accountOf(r); acc != nil {
		acc.tally[stage].Add(1)
		return r
	}
	markMerged(r)
	r.Release()
	return Receipt{}
}

func markMerged(r Receipt) {
	if r.isZero() {
		return
	}
	switch owner := r.counter.owner.(type) {
	case *account:
		owner.merged.Store(true)
	case *group:
		for _, member := range owner.members {
			markMerged(member)
		}
	}
}

// audited counts what st emits, if it is in the body of a LoopOn.
func audited[T any](st *stage, emit emitFunc[T]) emitFunc[T] {
	if st.audit == nil {
		return emit
	}
	a, stage := st.audit, st.audit.body.id(st.node)
	return func(item T, r Receipt) error { return emit(item, a.count(stage, r)) }
}

func auditedBulk[T any](st *stage, emit bulkEmit[T]) bulkEmit[T] {
	if st.audit == nil {
		return emit
	}
	a, stage := st.audit, st.audit.body.id(st.node)
	return admitAll(func(_ T, r Receipt) Receipt { return a.count(stage, r) }, emit)
}
