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
			if c.blank(1) || c.unused(1, consults) || skipsCheckAfterLoop(c) {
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

// consults reports whether the mention of All's function at c does more than
// call it and lose the answer.
func consults(c inspector.Cursor) bool {
	call, ok := flow.Called(c)
	return !ok || !flow.Dropped(call)
}

// loopsOver returns the loops in c's own function that range over its first result.
func loopsOver(c call) (loops []*ast.RangeStmt) {
	mentions := flow.Mentions{c.Cursor}
	if v, stmt := c.local(0); v != nil {
		mentions = v.Reads.Where(func(read inspector.Cursor) bool {
			return v.Func.Owns(read) && v.Reaches(stmt.Pos(), flow.Mentions{read})
		})
	}
	for _, mention := range mentions {
		if mention = flow.Outer(mention); mention.ParentEdgeKind() == edge.RangeStmt_X {
			loops = append(loops, mention.Parent().Node().(*ast.RangeStmt))
		}
	}
	return loops
}

// skipsCheckAfterLoop reports whether a loop over All is followed by no call of
// its function, and nobody else could make one.
func skipsCheckAfterLoop(c call) bool {
	v, _ := c.local(1)
	if v == nil || slices.ContainsFunc(v.Reads, func(read inspector.Cursor) bool {
		_, called := flow.Called(read)
		return !called || !v.Func.Owns(read)
	}) {
		return false
	}
	return slices.ContainsFunc(loopsOver(c), func(loop *ast.RangeStmt) bool { return !v.ReachesAfter(loop, v.Reads.Where(consults)) })
}
