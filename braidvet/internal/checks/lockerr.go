package checks

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// LockErr reports code that goes on as if a Lock or Acquire could not fail.
var LockErr = &analysis.Analyzer{
	Name: "lockerr",
	Doc: `report an ignored error of Lock or Acquire, or result of TryLock or TryAcquire

When such a call fails nothing is held, so the code after it runs unguarded, and
its Unlock or Release frees somebody else's hold. Write "_ =" before a call that
cannot fail.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	Run:      runLockErr,
}

func runLockErr(pass *analysis.Pass) (any, error) {
	for c := range calls(pass, root(pass)) {
		results, release := c.results(), api.ReleaseMethod(c.callee)
		// A dropped handle is losthandle's to report.
		givesHandle := api.Public(c.callee) && results.Len() == 2 && api.IsHandle(results.At(0).Type()) && !flow.Dropped(c.Cursor)
		if release == "" && !givesHandle && !wrapsLock(c) {
			continue
		}
		last, noun := results.Len()-1, "result"
		if api.IsError(results.At(last).Type()) {
			noun = "error"
		}
		if c.unused(last, anyRead) && (!givesHandle || !comparesHandle(c)) {
			c.report("the %s of %s is ignored, but when it fails nothing is held", noun, c.name())
		} else if n := releaseAfterFailure(c, release); n != nil {
			c.report("if %s fails, the %s at line %d still runs and frees somebody else's hold", c.name(), release, line(pass, n.Pos()))
		}
	}
	return nil, nil
}

// wrapsLock reports whether c calls a function of this package that ends by
// returning the outcome of a Lock or Acquire, and has no way to undo it.
func wrapsLock(c call) bool {
	if c.results().Len() != 1 {
		return false
	}
	fn := c.source()
	if fn == nil {
		return false
	}
	last, ok := fn.ChildAt(edge.FuncDecl_Body, -1).LastChild()
	if !ok {
		return false
	}
	for lock := range calls(c.pass, last) {
		if release := api.ReleaseMethod(lock.callee); release != "" && lock.Parent() == last && lock.ParentEdgeKind() == edge.ReturnStmt_Results {
			return !slices.ContainsFunc(slices.Collect(calls(c.pass, fn.Cursor)), func(other call) bool { return other.name() == release })
		}
	}
	return false
}

// comparesHandle reports whether the handle that c returns is compared, as with
// nil, which tells as much as the error does.
func comparesHandle(c call) bool {
	v, _ := c.local(0)
	return v != nil && slices.ContainsFunc(v.Reads, func(read inspector.Cursor) bool {
		_, ok := read.Parent().Node().(*ast.BinaryExpr)
		return ok
	})
}

// releaseAfterFailure returns a statement that undoes c and can run although c
// failed, or nil.
func releaseAfterFailure(c call, release string) ast.Node {
	v, stmt := c.local(0)
	if release == "" || v == nil {
		return nil
	}
	var releases, paired, helpers flow.Mentions
	for other := range calls(c.pass, v.Func.Cursor) {
		if other.expr == c.expr || !c.sameReceiver(v.Func, other) {
			continue
		}
		if other.name() != release {
			return nil // the release may be that of another hold
		}
		if v.Func.Owns(other.Cursor) {
			releases = append(releases, other.Cursor)
		}
		if pairs(v.Func, c, other) {
			paired = append(paired, other.Cursor)
		}
	}
	// A function that does more than print may exit, or take the lock another way.
	// One named Error is a logger's, or http.Error.
	for other := range v.Func.Preorder((*ast.CallExpr)(nil)) {
		if found, ok := asCall(c.pass, other); !ok || !found.prints() && found.name() != "Error" && !slices.Contains(releases, other) {
			helpers = append(helpers, other)
		}
	}
	_, targets := flow.Assigned(c.Cursor)
	search := flow.Search{Start: stmt, Outcome: targets[0], Guarded: releases, Succeeded: true}
	afterSuccess := v.Func.Reachable(search)
	search.Succeeded = false
	search.Visit = func(n ast.Node, tested bool) flow.Verdict {
		_, deferred := n.(*ast.DeferStmt)
		_, assigns := n.(*ast.AssignStmt)
		recovers := !afterSuccess[n] && (assigns || helpers.In(n))
		switch {
		case recovers || helpers.In(n) && v.Reads.In(n) || v.Reads.Where(flow.Discarded).In(n):
			return flow.Safe
		// A release on the path for failure can be that of a hold which the caller had.
		case releases.In(n) && (deferred || !tested) || paired.In(n) && afterSuccess[n]:
			return flow.Fault
		}
		return flow.Continue
	}
	return v.Func.Find(search)
}

// pairs reports whether release is plainly meant to undo acquire: it has the same
// arguments, and stands in the same block, or in a closure launched from there
// that cannot skip it.
func pairs(fn *flow.Func, acquire, release call) bool {
	taken, given := acquire.expr.Args, release.expr.Args
	if len(given) > len(taken) || !slices.EqualFunc(taken[len(taken)-len(given):], given, fn.Same) || !flow.Dropped(release.Cursor) {
		return false
	}
	stmt := release.Parent()
	if closure := enclosing(release.pass, stmt); closure.Cursor != fn.Cursor {
		for exit := range closure.Preorder((*ast.ReturnStmt)(nil)) {
			if exit.Node().Pos() < stmt.Node().Pos() {
				return false
			}
		}
		launch, ok := launcher(release.pass, closure.Cursor)
		if !ok || stmt.Parent().Parent() != closure.Cursor {
			return false
		}
		stmt = launch
	}
	first := flow.Outer(acquire.Cursor).Parent()
	if first.ParentEdgeKind() == edge.IfStmt_Init {
		first = first.Parent()
	}
	return first.Parent() == stmt.Parent() && first.Node().Pos() < stmt.Node().Pos()
}
