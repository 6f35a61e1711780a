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
// stage emits, so that it can name the stage at fault, and makes three checks:
//
//  1. Each item of the queue opens an [account], and carries its receipt. A batch
//     merges the accounts of its members. When the last receipt of an account is
//     released, it must have yielded as many results as it had items.
//  2. Within a batch, one item dropped and another doubled would cancel out. So
//     each item that a stage takes out of a batch is also counted alone, as a
//     [piece]. A piece may yield nothing, if it is a spare copy, or several results,
//     if it is a smaller batch. But the pieces of one stage must not do both.
//  3. A Process passes on no receipts, so accounts cannot follow items through it.
//     For those, the totals must agree whenever nothing in the body is moving.
//
// Every item in the body carries the receipt of an account or a piece.
type audit struct {
	source *stage // of the queue; set before the first item
	body   graph  // its first stage is the queue, and its last yields the results

	mu      sync.Mutex // also guards accounts and pieces; taken after an activity's
	totals  tally
	dropped []tally // for each stage, the tally of a piece of it that yielded nothing, if any
	doubled []tally // the same for a piece that yielded several results
}

// A tally says how many items each stage of the body has emitted.
type tally []int64

func (t tally) results() int64 { return t[len(t)-1] }

// surplus returns the results less the items that the queue gave.
func (t tally) surplus() int64 { return t.results() - t[0] }

// An account counts what has been made from one item of the queue, or from a batch.
// Accounts are merged by union-find, so only a root's tally and unfinished are valid.
type account struct {
	counter
	audit      *audit
	tally      tally
	unfinished int      // accounts under this root, itself included, that have receipts left
	mergedInto *account // nil for a root
	forBatch   bool     // it stands for any number of items
}

// A piece counts what has been made from one item that was taken out of a batch.
type piece struct {
	counter
	account *account // the batch's, of which the piece holds a receipt
	stage   int      // that emitted it
	tally   tally    // nil once it is in a batch again
}

func newAudit(loop *activity, body *node) *audit {
	g := graphOf(body)
	stages := len(g.nodes)
	a := &audit{body: g, totals: make(tally, stages), dropped: make([]tally, stages), doubled: make([]tally, stages)}
	loop.onIdle = a.checkTotals
	return a
}

func (a *audit) newAccount(forBatch bool) *account {
	acc := &account{audit: a, tally: make(tally, len(a.totals)), unfinished: 1, forBatch: forBatch}
	acc.issue(acc)
	return acc
}

func (acc *account) receipt() Receipt { return Receipt{&acc.counter} }

func (acc *account) root() *account {
	for acc.mergedInto != nil {
		if next := acc.mergedInto.mergedInto; next != nil {
			acc.mergedInto = next
		}
		acc = acc.mergedInto
	}
	return acc
}

// admit returns the receipt for an item that enters the body.
func (a *audit) admit() Receipt { return a.newAccount(false).receipt() }

// count notes that a stage has emitted an item, and returns the receipt that
// goes on with it. makesPieces says whether the stage can take batches apart.
func (a *audit) count(stage int, makesPieces bool, r Receipt) Receipt {
	if r.isZero() {
		// It comes from a Process, and could stand for any items. An account that never
		// finishes keeps it, and any batch that it joins, out of the first check.
		r = a.newAccount(true).receipt()
		r.leaveUnfinished()
	} else if _, grouped := r.counter.owner.(*group); grouped {
		r = a.mergeBatch(r)
	}
	if acc, ok := r.counter.owner.(*account); ok && acc.forBatch && makesPieces {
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

// mergeBatch exchanges the receipt of a batch for that of an account that has absorbed
// those of its members.
func (a *audit) mergeBatch(batch Receipt) Receipt {
	merged := a.newAccount(true)
	a.mu.Lock()
	merged.absorb(batch)
	a.mu.Unlock()
	batch.Release()
	return merged.receipt()
}

// absorb makes acc the root of every account that r stands for. It needs the
// audit's mutex.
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
			root.mergedInto = acc
		}
	}
}

// checkResult takes the receipt of a result that leaves the body. A second result of
// one item fails the run before it can be committed.
func (a *audit) checkResult(r Receipt) error {
	a.mu.Lock()
	if acc, ok := r.counter.owner.(*account); ok && !acc.forBatch && acc.mergedInto == nil && acc.tally.surplus() > 0 {
		a.fail(acc.tally, +1, errMultiplied)
	}
	a.mu.Unlock()
	r.Release()
	return a.source.live.Err()
}

// finish makes the first check.
func (acc *account) finish() {
	a := acc.audit
	a.mu.Lock()
	defer a.mu.Unlock()
	root := acc.root()
	if root.unfinished--; root.unfinished > 0 {
		return
	}
	if surplus := root.tally.surplus(); surplus < 0 {
		a.fail(root.tally, surplus, errDropped)
	} else if surplus > 0 {
		a.fail(root.tally, surplus, errMultiplied)
	}
}

// finish makes the second check.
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

// checkTotals makes the third check.
func (a *audit) checkTotals() {
	a.source.activity.ifIdle(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if surplus := a.totals.surplus(); surplus != 0 {
			a.fail(a.totals, surplus, fmt.Errorf("%s, and is off by %+d", oneEach, surplus))
		}
	})
}

// fail aborts the run in the name of the stage that caused the surplus in t. It
// needs a.mu.
func (a *audit) fail(t tally, surplus int64, err error) {
	if !hasEnded(a.source.ctx) {
		a.source.record(a.source.stage(a.culprit(t, surplus)).blame(err))
	}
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
