package pipeline

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

const oneEach = "the body of a LoopOn must yield one result for each item"

var (
	errDropped    = errors.New("it dropped an item, but " + oneEach + "; let a result say that the item failed, as Fallback can")
	errMultiplied = errors.New("it multiplied an item, but " + oneEach)
)

// An audit checks that the body of a LoopOn yields one result for each item,
// since its queue would wait forever for one that is lost. It counts what every
// stage emits, on three levels:
//
//   - An account is for one item of the queue, or for several that a batch has
//     joined. It must yield as many results as it has items.
//   - The totals must agree whenever the body is quiet. They cover the items that
//     have been through a Process, which takes no receipts.
//   - A piece is one of the items into which a stage takes a batch apart, or that a
//     Process emits. Pieces may be spare copies, which yield nothing, or smaller
//     batches, which yield several results. But if one stage's pieces do both,
//     a drop and a double are hiding each other from the sums.
//
// Every item in the body carries the receipt of an account or a piece.
type audit struct {
	source *stage // of the queue; set before the first item
	body   graph  // its first stage is the queue, and its last yields the results

	mu      sync.Mutex // also guards accounts and pieces; taken after a circuit's
	totals  tally
	dropped []tally // by stage: that of a piece of its which yielded nothing
	doubled []tally // and of one which yielded several results
}

// A tally has a count for each stage of the body.
type tally []int64

func (t tally) results() int64 { return t[len(t)-1] }
func (t tally) excess() int64  { return t.results() - t[0] }

// Accounts are joined by union-find. Only a root's tally and unfinished count.
type account struct {
	counter
	audit      *audit
	tally      tally
	unfinished int // accounts that have this root, and receipts left
	into       *account
	joint      bool // it is for any number of items
}

type piece struct {
	counter
	account *account // of which the piece holds a receipt
	stage   int      // that emitted it
	tally   tally    // nil once it is in a batch again
}

func newAudit(c *circuit, body *node) *audit {
	g := graphOf(body)
	stages := len(g.nodes)
	a := &audit{body: g, totals: make(tally, stages), dropped: make([]tally, stages), doubled: make([]tally, stages)}
	c.onQuiet = a.checkTotals
	return a
}

func (a *audit) newAccount(joint bool) *account {
	acc := &account{audit: a, tally: make(tally, len(a.totals)), unfinished: 1, joint: joint}
	acc.issue(acc)
	return acc
}

func (acc *account) receipt() Receipt { return Receipt{&acc.counter} }

func (acc *account) root() *account {
	for acc.into != nil {
		if next := acc.into.into; next != nil {
			acc.into = next
		}
		acc = acc.into
	}
	return acc
}

// open returns the receipt for an item that enters the body.
func (a *audit) open() Receipt { return a.newAccount(false).receipt() }

// count notes that a stage has emitted an item, and returns the receipt that
// goes on with it.
func (a *audit) count(stage int, makesPieces bool, r Receipt) Receipt {
	if r.isZero() { // from a Process: nobody knows what it stands for, or what a batch with it does
		r = a.newAccount(true).receipt()
		r.leaveUnfinished()
	} else if _, grouped := r.counter.owner.(*group); grouped {
		r = a.join(r)
	}
	if acc, ok := r.counter.owner.(*account); ok && acc.joint && makesPieces {
		p := &piece{account: acc, stage: stage, tally: make(tally, len(a.totals))}
		r = p.issue(p)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.totals[stage]++
	switch owner := r.counter.owner.(type) {
	case *account:
		owner.root().tally[stage]++
	case *piece:
		if owner.account.root().tally[stage]++; owner.tally != nil {
			owner.tally[stage]++
		}
	}
	return r
}

// join exchanges the receipt of a batch for that of a joint account.
func (a *audit) join(batch Receipt) Receipt {
	joint := a.newAccount(true)
	a.mu.Lock()
	joint.absorb(batch)
	a.mu.Unlock()
	batch.Release()
	return joint.receipt()
}

// absorb makes acc the root of every account that r stands for.
func (acc *account) absorb(r Receipt) {
	if r.isZero() {
		return
	}
	switch owner := r.counter.owner.(type) {
	case *group:
		for _, member := range owner.members {
			acc.absorb(member)
		}
	case *piece:
		owner.tally = nil
		acc.absorb(owner.account.receipt())
	case *account:
		if root := owner.root(); root != acc {
			for stage, n := range root.tally {
				acc.tally[stage] += n
			}
			acc.unfinished += root.unfinished
			root.into = acc
		}
	}
}

// close takes the receipt of a result that leaves the body. A second result of
// one item fails the run before it can be committed.
func (a *audit) close(r Receipt) error {
	a.mu.Lock()
	if acc, ok := r.counter.owner.(*account); ok && !acc.joint && acc.into == nil && acc.tally.excess() > 0 {
		a.fail(acc.tally, +1, errMultiplied)
	}
	a.mu.Unlock()
	r.Release()
	return a.source.live.Err()
}

func (acc *account) finish() {
	a := acc.audit
	a.mu.Lock()
	defer a.mu.Unlock()
	root := acc.root()
	if root.unfinished--; root.unfinished > 0 {
		return
	}
	if excess := root.tally.excess(); excess < 0 {
		a.fail(root.tally, excess, errDropped)
	} else if excess > 0 {
		a.fail(root.tally, excess, errMultiplied)
	}
}

func (p *piece) finish() {
	defer p.account.release()
	a := p.account.audit
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case p.tally == nil || p.tally.results() == 1:
		return
	case p.tally.results() == 0:
		a.dropped[p.stage] = p.tally
	default:
		a.doubled[p.stage] = p.tally
	}
	if dropped, doubled := a.dropped[p.stage], a.doubled[p.stage]; dropped != nil && doubled != nil {
		a.fail(doubled, doubled.results()-1, fmt.Errorf("it multiplied an item and %s dropped another, but %s", a.culprit(dropped, -1).label(), oneEach))
	}
}

func (a *audit) checkTotals() {
	a.source.circuit.ifQuiet(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if excess := a.totals.excess(); excess != 0 {
			a.fail(a.totals, excess, fmt.Errorf("%s, and is off by %+d", oneEach, excess))
		}
	})
}

// fail needs a.mu.
func (a *audit) fail(t tally, excess int64, err error) {
	if !hasEnded(a.source.ctx) {
		a.source.record(a.source.stage(a.culprit(t, excess)).blame(err))
	}
}

// culprit returns the last stage that has changed the number of items by excess.
// Failing that, it is the last to have added any or, if results are missing,
// changed it at all, or else the last in which two readers of one stream meet.
func (a *audit) culprit(t tally, excess int64) *node {
	changes := slices.Clone(t)
	for i, n := range a.body.nodes {
		if n.kind == "Branch" { // its items are what its fork emits
			changes[a.body.id(n.inputs[0])] += t[i]
			changes[i] = 0
			continue
		}
		for _, in := range n.inputs {
			changes[i] -= t[a.body.id(in)]
		}
	}
	culprit, best := a.body.nodes[0], 0
	for i, n := range a.body.nodes {
		rank := 0
		switch change := changes[i]; {
		case len(n.inputs) == 0: // the queue
		case change == excess:
			rank = 3
		case change > 0 || change < 0 && excess < 0:
			rank = 2
		case len(n.inputs) > 1:
			rank = 1
		}
		if rank > best || rank == best && n.depth >= culprit.depth {
			culprit, best = n, rank
		}
	}
	return culprit
}

// counting returns the function that counts what st emits. A slice is taken
// for a batch, not a piece.
func counting[T any](st *stage) func(T, Receipt) Receipt {
	a, stage := st.audit, st.audit.body.id(st.node)
	makesPieces := slices.Contains([]string{"FlatMap", "Process", "Hold", "HoldMerged"}, st.node.kind) &&
		reflect.TypeFor[T]().Kind() != reflect.Slice
	return func(_ T, r Receipt) Receipt { return a.count(stage, makesPieces, r) }
}

// audited counts what st emits, if it is in the body of a LoopOn.
func audited[T any](st *stage, emit emitFunc[T]) emitFunc[T] {
	if st.audit == nil {
		return emit
	}
	count := counting[T](st)
	return func(item T, r Receipt) error { return emit(item, count(item, r)) }
}

func auditedBulk[T any](st *stage, emit bulkEmit[T]) bulkEmit[T] {
	if st.audit == nil {
		return emit
	}
	return admitAll(counting[T](st), emit)
}
