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

// IterErr reports a loop over one of Braid's iterators that drops its error.
var IterErr = &analysis.Analyzer{
	Name: "itererr",
	Doc: `report a dropped error of Stream.All, or of an iterator that yields errors

A loop over All ends in the same way whether the run succeeded or failed. Only the
function that All also returns can tell, after the loop. Write "_ = err()" where
it does not matter.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	Run:      runIterErr,
}

func runIterErr(pass *analysis.Pass) (any, error) {
	for c := range calls(pass, root(pass)) {
		switch {
		case api.IsAll(c.callee):
			if c.blank(1) || c.unused(1, c.consults) || skipsCheckAfterRun(c) {
				c.report("the error of %s is dropped, so a failed run looks complete; call its second result after the loop", c.name())
			}
		case api.YieldsErrors(c.callee):
			if slices.ContainsFunc(loopsOver(c), func(loop *ast.RangeStmt) bool { return loop.Value == nil }) {
				c.report("the error of %s is dropped, so a failure looks like an item; range over both values", c.name())
			}
		}
	}
	return nil, nil
}

// consults reports whether a mention of All's function does more than
// call it and lose the answer, or mistake it for an error and compare or print it.
func (c call) consults(mention inspector.Cursor) bool {
	if call, ok := flow.Called(mention); ok {
		return !flow.Dropped(call)
	}
	return flow.Discarded(mention) || !inspected(c.pass, mention)
}

// iterators returns the places in c's own function where its first result is used.
func iterators(c call) flow.Mentions {
	v, stmt := c.local(0)
	if v == nil {
		return flow.Mentions{c.Cursor}
	}
	return v.Reads.Where(func(read inspector.Cursor) bool {
		return v.Func.Owns(read) && v.Reaches(stmt.Pos(), flow.Mentions{read})
	})
}

// loopsOver returns the loops in c's own function that range over its first result.
func loopsOver(c call) (loops []*ast.RangeStmt) {
	for _, mention := range iterators(c) {
		if mention = flow.Outer(mention); mention.ParentEdgeKind() == edge.RangeStmt_X {
			loops = append(loops, mention.Parent().Node().(*ast.RangeStmt))
		}
	}
	return loops
}

// skipsCheckAfterRun reports whether a loop over All, or a function of package
// slices that has one, is followed by no call of All's function, and nobody else
// could make one.
func skipsCheckAfterRun(c call) bool {
	v, _ := c.local(1)
	if v == nil {
		return false
	}
	checks := v.Reads.Where(c.consults)
	if slices.ContainsFunc(checks, func(check inspector.Cursor) bool {
		_, called := flow.Called(check)
		return !called || !v.Func.Owns(check)
	}) {
		return false
	}
	return slices.ContainsFunc(loopsOver(c), func(loop *ast.RangeStmt) bool { return !v.ReachesAfter(loop, checks) }) ||
		slices.ContainsFunc(iterators(c), func(items inspector.Cursor) bool {
			taker, _, ok := passedTo(c.pass, items)
			if !ok || api.PackageOf(taker.callee) != "slices" {
				return false
			}
			// Reaches starts at the next statement, and a check may be in the same one.
			later := func(check inspector.Cursor) bool { return check.Node().Pos() > taker.expr.End() }
			return !slices.ContainsFunc(checks, later) && !v.Reaches(taker.expr.Pos(), checks)
		})
}
