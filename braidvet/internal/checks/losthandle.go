package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// LostHandle reports a ticket, turn, lease, loan or offer that is not ended.
var LostHandle = &analysis.Analyzer{
	Name: "losthandle",
	Doc: `report a ticket, turn, lease, loan or offer that is not ended on some path

A request can be granted while a select picks another case, so its handle must be
released, returned or settled whichever case won. Otherwise what it holds is held
for ever. A handle that is returned, stored or passed on is not reported.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer, findCreators},
	Run:      runLostHandle,
}

func runLostHandle(pass *analysis.Pass) (any, error) {
	known := pass.ResultOf[findCreators].(creators)
	for c := range calls(pass, root(pass)) {
		// Tests use helpers to set up holds that last as long as the test does.
		if t := known.creates(c.callee); t != nil && api.IsHandle(t) && !inTest(pass, c.callee.Pos()) {
			checkHandle(c.throughMust(), t)
		}
	}
	return nil, nil
}

func checkHandle(c call, t types.Type) {
	noun, end := api.TypeName(t), api.EndMethod(t)
	discarded := func() { c.report("the %s from %s is discarded; keep it and call %s", noun, c.name(), end) }
	counts := func(read inspector.Cursor) bool { return disposes(c.pass, read) }

	v, stmt := c.local(0)
	switch {
	case noun == "Receipt" && c.callee.Pkg() == c.pass.Pkg && api.Public(c.callee):
		// Package pipeline relies on a clone being equal to its original.
	case stmt == nil:
		if flow.Dropped(c.Cursor) || !counts(c.Cursor) {
			discarded()
		}
	case c.blank(0):
		if fn := enclosing(c.pass, c.Cursor); fn == nil || findLeak(c, &flow.Var{Func: fn}, nil) != nil {
			discarded()
		}
	case v == nil: // stored
	case noun == "Receipt": // a run that fails accounts for the receipts that are left
		if c.unused(0, counts) {
			discarded()
		}
	default:
		uses := v.Reads.Where(counts)
		if v.Aliased(stmt, uses) {
			return
		}
		leak := findLeak(c, v, uses)
		if leak == nil {
			leak = findLeakInClosure(c, v, uses)
		}
		switch leak.(type) {
		case nil:
		case *ast.ReturnStmt:
			c.report("the %s from %s leaks: the return at line %d can be reached without a call of %s", noun, c.name(), line(c.pass, leak.Pos()), end)
		default:
			c.report("the %s from %s leaks: line %d can overwrite it before a call of %s", noun, c.name(), line(c.pass, leak.Pos()), end)
		}
	}
}

// disposes reports whether the mention of a handle at c ends it or hands it over.
func disposes(pass *analysis.Pass, c inspector.Cursor) bool {
	return !watches(pass, c) && !inspected(pass, c) && !passedToWatcher(pass, c)
}

// watches reports whether the mention of a handle at c selects a method that
// does not end it.
func watches(pass *analysis.Pass, c inspector.Cursor) bool {
	sel := flow.Selected(c)
	if sel == nil {
		return false
	}
	_, isMethod := pass.TypesInfo.Uses[sel.Sel].(*types.Func)
	return isMethod && !api.Ends(sel.Sel.Name)
}

// passedToWatcher reports whether the handle at c goes to a function of this
// package that watches it and does nothing else with it.
func passedToWatcher(pass *analysis.Pass, c inspector.Cursor) bool {
	taker, i, ok := passedTo(pass, c)
	if !ok {
		return false
	}
	fn := taker.source()
	if fn == nil {
		return false
	}
	v := fn.Param(i)
	return v != nil && slices.ContainsFunc(v.Reads, func(read inspector.Cursor) bool { return watches(pass, read) }) &&
		!slices.ContainsFunc(v.Reads, func(read inspector.Cursor) bool { return !watches(pass, read) && !inspected(pass, read) })
}

// findLeakInClosure returns a return that leaks the handle in v, if one closure
// has the job of both waiting for it and ending it. Otherwise it returns nil.
func findLeakInClosure(c call, v *flow.Var, uses flow.Mentions) ast.Node {
	if len(uses) == 0 || isLease(c) {
		return nil
	}
	fn := enclosing(c.pass, uses[0])
	if _, launched := launcher(c.pass, fn.Cursor); !launched || fn.Cursor == v.Func.Cursor || len(uses.Where(fn.Contains)) < len(uses) {
		return nil
	}
	for _, read := range v.Reads.Where(fn.Owns) {
		for wait := range read.Enclosing((*ast.ExprStmt)(nil)) {
			if !fn.Owns(wait) || wait.Node().End() > uses[0].Node().Pos() || !watches(c.pass, read) {
				continue
			}
			return fn.Find(flow.Search{Start: wait.Node(), NonNil: read.Node().(ast.Expr), Guarded: uses, Visit: func(n ast.Node, _ bool) flow.Verdict {
				if uses.In(n) {
					return flow.Safe
				}
				if _, returns := n.(*ast.ReturnStmt); returns {
					return flow.Fault
				}
				return flow.Continue
			}})
		}
	}
	return nil
}

// findLeak returns a return or an assignment that the handle in v can come to
// without passing one of uses, or nil.
func findLeak(c call, v *flow.Var, uses flow.Mentions) ast.Node {
	stmt, targets := flow.Assigned(c.Cursor)
	search := flow.Search{Start: stmt, Succeeded: true, Guarded: uses}
	for i, target := range targets {
		switch {
		case flow.IsBlank(target):
		case i == 0:
			search.NonNil = target
		case api.IsError(c.results().At(i).Type()):
			search.Outcome = target
		default:
			search.Related = append(search.Related, target)
		}
	}
	// A test that takes no notice of the handle expects the call to fail, unless it
	// makes sure of the opposite.
	mayExpectFailure := inTest(c.pass, c.expr.Pos()) && search.Outcome != nil && !v.Reaches(stmt.Pos(), v.Reads)
	// Closing a semaphore frees its leases, and the end of main any other handle.
	// Still, main is not meant to keep one for the whole of its run.
	closes := issuerCloses(c, v.Func)
	exitFrees := isMain(c.pass, v.Func) && len(uses) > 0 && !isLease(c) ||
		slices.ContainsFunc(closes, func(call inspector.Cursor) bool { return call.Node().Pos() < stmt.Pos() && runsLater(v.Func, call) })

	search.Visit = func(n ast.Node, tested bool) flow.Verdict {
		_, returns := n.(*ast.ReturnStmt)
		switch {
		case uses.In(n) || closes.In(n):
			return flow.Safe
		case !returns && n != stmt && !v.Overwrites(n):
			return flow.Continue
		case returns && exitFrees || mayExpectFailure && !tested:
			return flow.Safe
		}
		return flow.Fault
	}
	return v.Func.Find(search)
}

func isMain(pass *analysis.Pass, fn *flow.Func) bool {
	decl, ok := fn.Node().(*ast.FuncDecl)
	return ok && decl.Recv == nil && decl.Name.Name == "main" && pass.Pkg.Name() == "main"
}

func isLease(c call) bool { return api.TypeName(c.results().At(0).Type()) == "Lease" }

// issuerCloses returns the calls in fn that close the semaphore which gave c its lease.
func issuerCloses(c call, fn *flow.Func) (closes flow.Mentions) {
	if !isLease(c) {
		return nil
	}
	for other := range calls(c.pass, fn.Cursor) {
		if other.name() == "Close" && c.sameReceiver(fn, other) {
			closes = append(closes, other.Cursor)
		}
	}
	return closes
}

// runsLater reports whether a call in fn is deferred or in a closure.
func runsLater(fn *flow.Func, call inspector.Cursor) bool {
	return call.ParentEdgeKind() == edge.DeferStmt_Call || !fn.Owns(call)
}
