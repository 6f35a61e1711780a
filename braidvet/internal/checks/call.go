// Package checks has braidvet's analyzers. Each reports only what it is sure of,
// and says nothing once a value has gone where it cannot follow.
package checks

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// A call is a call of a declared function or method.
type call struct {
	inspector.Cursor
	pass   *analysis.Pass
	expr   *ast.CallExpr
	callee *types.Func
}

func root(pass *analysis.Pass) inspector.Cursor {
	return pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()
}

func enclosing(pass *analysis.Pass, c inspector.Cursor) *flow.Func {
	return flow.Enclosing(pass.TypesInfo, pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs), c)
}

// asCall returns the call at c, if there is one.
func asCall(pass *analysis.Pass, c inspector.Cursor) (call, bool) {
	expr, ok := c.Node().(*ast.CallExpr)
	if !ok {
		return call{}, false
	}
	callee := api.Callee(pass.TypesInfo, expr)
	return call{c, pass, expr, callee}, callee != nil
}

// calls yields the calls within c.
func calls(pass *analysis.Pass, c inspector.Cursor) iter.Seq[call] {
	return func(yield func(call) bool) {
		for c := range c.Preorder((*ast.CallExpr)(nil)) {
			if found, ok := asCall(pass, c); ok && !yield(found) {
				return
			}
		}
	}
}

func (c call) name() string { return c.callee.Name() }

func (c call) results() *types.Tuple { return c.callee.Signature().Results() }

// source returns the function that c calls, or nil unless this package has its body.
func (c call) source() *flow.Func {
	if c.callee.Pkg() != c.pass.Pkg {
		return nil
	}
	name, ok := root(c.pass).FindByPos(c.callee.Pos(), c.callee.Pos()+token.Pos(len(c.name())))
	if !ok || name.ParentEdgeKind() != edge.FuncDecl_Name {
		return nil
	}
	return enclosing(c.pass, name)
}

// sameReceiver reports whether two calls in fn have the same thing before the dot.
func (c call) sameReceiver(fn *flow.Func, other call) bool {
	a, _ := ast.Unparen(c.expr.Fun).(*ast.SelectorExpr)
	b, _ := ast.Unparen(other.expr.Fun).(*ast.SelectorExpr)
	return a != nil && b != nil && fn.Same(a.X, b.X)
}

// local returns the local variable that takes the i'th result, or nil, and the
// statement that assigns it.
func (c call) local(i int) (*flow.Var, ast.Node) {
	stmt, targets := flow.Assigned(c.Cursor)
	fn := enclosing(c.pass, c.Cursor)
	if stmt == nil || fn == nil || flow.IsBlank(targets[i]) {
		return nil, stmt
	}
	return fn.Local(targets[i]), stmt
}

// blank reports whether the i'th result is assigned to the blank identifier.
func (c call) blank(i int) bool {
	stmt, targets := flow.Assigned(c.Cursor)
	return stmt != nil && flow.IsBlank(targets[i])
}

// unused reports whether the i'th result is dropped, or goes to a variable from
// which it reaches no read that counts.
func (c call) unused(i int, counts func(inspector.Cursor) bool) bool {
	v, stmt := c.local(i)
	if v == nil {
		return flow.Dropped(c.Cursor)
	}
	uses := v.Reads.Where(counts)
	return !v.Aliased(stmt, uses) && !v.Reaches(stmt.Pos(), uses)
}

// prints reports whether c only formats or logs its arguments.
func (c call) prints() bool {
	pkg := api.PackageOf(c.callee)
	return pkg == "fmt" || pkg == "log" || pkg == "log/slog"
}

// throughMust returns c with its results taken to be those of a must around it:
// a function of that name, generic in its one result.
func (c call) throughMust() call {
	must, _, ok := passedTo(c.pass, c.Cursor)
	if !ok || len(must.expr.Args) != 1 || must.results().Len() != 1 || !strings.EqualFold(must.name(), "must") {
		return c
	}
	if _, generic := must.results().At(0).Type().(*types.TypeParam); generic {
		c.Cursor = must.Cursor
	}
	return c
}

// passedTo returns the call that has the expression at c as its i'th argument.
func passedTo(pass *analysis.Pass, c inspector.Cursor) (taker call, i int, ok bool) {
	c = flow.Outer(c)
	kind, i := c.ParentEdge()
	if kind != edge.CallExpr_Args {
		return call{}, 0, false
	}
	taker, ok = asCall(pass, c.Parent())
	return taker, i, ok
}

// inspected reports whether the value at c is only compared, printed or assigned
// to the blank identifier.
func inspected(pass *analysis.Pass, c inspector.Cursor) bool {
	_, compared := flow.Outer(c).Parent().Node().(*ast.BinaryExpr)
	taker, _, passed := passedTo(pass, c)
	return compared || passed && taker.prints() || flow.Discarded(c)
}

// launcher returns the statement that defers the function literal lit, or runs
// it on a goroutine.
func launcher(pass *analysis.Pass, lit inspector.Cursor) (stmt inspector.Cursor, ok bool) {
	if run, called := flow.Called(lit); called {
		return run.Parent(), run.ParentEdgeKind() == edge.GoStmt_Call || run.ParentEdgeKind() == edge.DeferStmt_Call
	}
	taker, _, passed := passedTo(pass, lit)
	if !passed || !startsGoroutine(taker) {
		return stmt, false
	}
	return taker.Parent(), flow.Dropped(taker.Cursor)
}

func anyRead(inspector.Cursor) bool { return true }

func inTest(pass *analysis.Pass, pos token.Pos) bool {
	return strings.HasSuffix(pass.Fset.Position(pos).Filename, "_test.go")
}

// meantToPanic reports whether a test makes the call to see it panic. Such a call
// ends a func() that is handed to an assertion or kept in a table, or a function
// that recovers.
func (c call) meantToPanic() bool {
	fn := enclosing(c.pass, c.Cursor)
	if fn == nil || !inTest(c.pass, c.expr.Pos()) {
		return false
	}
	stmt := flow.Outer(c.Cursor).Parent()
	if _, more := stmt.NextSibling(); stmt.Parent().Parent() == fn.Cursor && !more && isProbe(c.pass, fn) {
		return true
	}
	for deferred := range fn.Preorder((*ast.DeferStmt)(nil)) {
		for id := range deferred.Preorder((*ast.Ident)(nil)) {
			if c.pass.TypesInfo.Uses[id.Node().(*ast.Ident)] == types.Universe.Lookup("recover") && fn.Owns(deferred) {
				return true
			}
		}
	}
	return false
}

// isProbe reports whether fn is a func() literal that is not simply run.
func isProbe(pass *analysis.Pass, fn *flow.Func) bool {
	if _, ok := fn.Node().(*ast.FuncLit); !ok || fn.Type.Params.NumFields()+fn.Type.Results.NumFields() > 0 {
		return false
	}
	taker, ok := asCall(pass, fn.Parent())
	return fn.ParentEdgeKind() != edge.CallExpr_Fun && (!ok || !startsGoroutine(taker))
}

// report reports at the call, unless it is meant to panic.
func (c call) report(format string, args ...any) {
	if !c.meantToPanic() {
		report(c.pass, c.expr, format, args...)
	}
}
