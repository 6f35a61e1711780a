package flow

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// maxStates bounds the work of one search. Past it, the search finds nothing.
const maxStates = 50_000

// A Verdict is what a node means for the path that has come to it.
type Verdict int

// The verdicts.
const (
	Continue Verdict = iota
	Safe             // nothing after this matters
	Fault            // this is what the search is for
)

// A Search looks for a path from a call to a fault, given how the call came out.
//
// It leaves out the paths that cannot be taken with that outcome, those that
// contradict a flag or an earlier condition, and those on which a test has
// failed. Where a branch depends on the outcome in a way that it cannot work
// out, it finds a fault only if both ways lead to one.
type Search struct {
	Start     ast.Node   // the assignment of the call's results, or a later statement
	Outcome   ast.Expr   // where the call's error or bool goes; may be nil
	Succeeded bool       // the outcome to assume
	NonNil    ast.Expr   // a result that is not nil with that outcome; may be nil
	Related   []ast.Expr // results that may tell the outcome too
	Guarded   Mentions   // conditions around these places and Start are remembered

	// Visit judges each statement and expression on a path after Start. Tested
	// says whether the path has branched on Outcome, or asserted that it is nil.
	Visit func(n ast.Node, tested bool) Verdict
}

// Find returns the node of a fault, or nil.
func (f *Func) Find(s Search) ast.Node {
	w := &walker{
		Func: f, Search: s,
		remembered: map[string]bool{}, guarding: map[string]bool{}, conditions: map[string]ast.Expr{},
		sends: map[ast.Node]bool{}, faults: map[position]ast.Node{},
	}
	w.chooseConditions()
	for c := range f.Preorder((*ast.CommClause)(nil)) {
		if send, ok := c.Node().(*ast.CommClause).Comm.(*ast.SendStmt); ok {
			w.sends[send] = true
		}
	}
	return w.block(f.graph.Blocks[0], path{})
}

// Reachable returns the nodes that can run after s.Start. It ignores s.Visit.
func (f *Func) Reachable(s Search) map[ast.Node]bool {
	nodes := map[ast.Node]bool{}
	s.Visit = func(n ast.Node, _ bool) Verdict {
		nodes[n] = true
		return Continue
	}
	f.Find(s)
	return nodes
}

type walker struct {
	*Func
	Search

	remembered  map[string]bool     // keys of the conditions worth a place in path.facts
	guarding    map[string]bool     // keys of the places that those conditions mention
	startGuards []*ast.BinaryExpr   // the comparisons around Start
	conditions  map[string]ast.Expr // what each key in path.facts stands for
	sends       map[ast.Node]bool   // cases of selects, which the graph puts before the select
	faults      map[position]ast.Node
}

// A position is a block together with all that is known on entering it.
type position struct {
	block *cfg.Block
	path  string
}

// block returns a fault that can be reached from the start of b, or nil.
func (w *walker) block(b *cfg.Block, p path) ast.Node {
	at := position{b, fmt.Sprint(p)}
	if fault, seen := w.faults[at]; seen || len(w.faults) > maxStates {
		return fault
	}
	w.faults[at] = nil // going round a loop finds nothing new
	fault := w.nodes(b, p)
	w.faults[at] = fault
	return fault
}

func (w *walker) nodes(b *cfg.Block, p path) ast.Node {
	nodes := slices.DeleteFunc(slices.Clone(b.Nodes), func(n ast.Node) bool { return w.sends[n] })
	if b.Kind == cfg.KindSelectCaseBody {
		if comm := b.Stmt.(*ast.CommClause).Comm; w.sends[comm] {
			nodes = slices.Insert(nodes, 0, ast.Node(comm))
		}
	}
	for _, n := range nodes {
		if w.givesUp(n) {
			return nil
		}
		if p.started {
			switch w.Visit(n, p.tested) {
			case Safe:
				return nil
			case Fault:
				return n
			}
		}
		p = w.execute(n, p)
	}
	switch len(b.Succs) {
	case 0:
		return nil
	case 1:
		next := b.Succs[0]
		if loop, ok := next.Stmt.(*ast.RangeStmt); ok && next.Kind == cfg.KindRangeLoop &&
			slices.Contains(nodes, ast.Node(loop.X)) && w.neverEmpty(loop.X) {
			next = next.Succs[0]
		}
		return w.block(next, p)
	}
	return w.branch(b, p)
}

// neverEmpty reports whether a range over e plainly runs its body.
func (w *walker) neverEmpty(e ast.Expr) bool {
	if lit, ok := e.(*ast.CompositeLit); ok {
		return len(lit.Elts) > 0
	}
	value := w.info.Types[e].Value
	return value != nil && value.Kind() == constant.Int && constant.Sign(value) > 0
}

// A continuation searches the rest of the function along one way of a branch.
type continuation func(path) ast.Node

func (w *walker) branch(b *cfg.Block, p path) ast.Node {
	yes := func(p path) ast.Node { return w.block(b.Succs[0], p) }
	no := func(p path) ast.Node { return w.block(b.Succs[1], p) }
	last := func() ast.Expr { return b.Nodes[len(b.Nodes)-1].(ast.Expr) }
	switch next := b.Succs[0]; next.Kind {
	case cfg.KindIfThen, cfg.KindForBody:
		return w.test(last(), p, yes, no)
	case cfg.KindSwitchCaseBody:
		clause, _ := w.FindNode(next.Stmt)
		switch stmt := clause.Parent().Parent().Node().(type) {
		case *ast.SwitchStmt:
			if stmt.Tag == nil {
				return w.test(last(), p, yes, no)
			}
			return w.test(&ast.BinaryExpr{X: stmt.Tag, Op: token.EQL, Y: last()}, p, yes, no)
		case *ast.TypeSwitchStmt:
			if w.dependsOnOutcome(stmt.Assign, p) {
				return both(p, yes, no)
			}
		}
	}
	return either(p, p, yes, no)
}

// test follows the ways that cond can go.
func (w *walker) test(cond ast.Expr, p path, yes, no continuation) ast.Node {
	switch e := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return w.test(e.X, p, no, yes)
		}
	case *ast.BinaryExpr:
		right := func(p path) ast.Node { return w.test(e.Y, p, yes, no) }
		switch e.Op {
		case token.LAND:
			return w.test(e.X, p, shared(right), no)
		case token.LOR:
			return w.test(e.X, p, yes, shared(right))
		}
	}
	cond, negated := w.normalize(cond)
	if negated {
		yes, no = no, yes
	}
	p.tested = p.tested || w.isOutcome(cond, p)
	switch w.evaluate(cond, p) {
	case isTrue:
		return yes(p)
	case isFalse:
		return no(p)
	case hidden:
		return both(p, yes, no)
	}
	if !w.remembered[w.key(cond)] {
		return either(p, p, yes, no)
	}
	return either(w.learn(p, cond, isTrue), w.learn(p, cond, isFalse), yes, no)
}

// shared makes next search once for each path, since a long condition comes to
// its later operands by exponentially many ways.
func shared(next continuation) continuation {
	faults := map[string]ast.Node{}
	return func(p path) ast.Node {
		key := fmt.Sprint(p)
		if _, seen := faults[key]; !seen {
			faults[key] = next(p)
		}
		return faults[key]
	}
}

func either(ifTrue, ifFalse path, yes, no continuation) ast.Node {
	if fault := yes(ifTrue); fault != nil {
		return fault
	}
	return no(ifFalse)
}

// both returns the later of two faults, since a failed call usually leaves first.
func both(p path, yes, no continuation) ast.Node {
	a, b := yes(p), no(p)
	switch {
	case a == nil || b == nil:
		return nil
	case a.Pos() > b.Pos():
		return a
	}
	return b
}
