package checks

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// GoEmit reports a stage's emit function that is used on another goroutine.
var GoEmit = &analysis.Analyzer{
	Name: "goemit",
	Doc: `report a pipeline's emit function that is used on another goroutine

Emit runs the next stages as plain calls, so it belongs to the goroutine that was
given it, until that call returns. For concurrency give the stage Workers, or send
the results back over a channel.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer},
	Run:      runGoEmit,
}

func runGoEmit(pass *analysis.Pass) (any, error) {
	t := &emitTracer{pass: pass, funcs: indexFuncs(pass), traced: map[types.Object]bool{}, reported: map[ast.Node]bool{}}
	for c := range root(pass).Preorder((*ast.CallExpr)(nil), (*ast.KeyValueExpr)(nil), (*ast.AssignStmt)(nil), (*ast.FuncDecl)(nil)) {
		switch n := c.Node().(type) {
		case *ast.CallExpr:
			if fn := api.Callee(pass.TypesInfo, n); fn != nil && api.InPipeline(fn) {
				for i, arg := range n.Args[:min(len(n.Args), fn.Signature().Params().Len())] {
					t.callback(arg, fn.Signature().Params().At(i).Type())
				}
			}
		case *ast.KeyValueExpr:
			t.field(n.Key, n.Value)
		case *ast.AssignStmt:
			for i, value := range n.Rhs {
				t.field(n.Lhs[i], value)
			}
		case *ast.FuncDecl:
			if fn, ok := pass.TypesInfo.Defs[n.Name].(*types.Func); ok && api.EmitParam(fn.Type()) >= 0 && api.IsProcessorMethod(fn) {
				t.callback(n.Name, fn.Type())
			}
		}
	}
	return nil, nil
}

// An emitTracer follows emit from the parameters that receive it, through local
// variables, closures and the package's own functions.
type emitTracer struct {
	pass     *analysis.Pass
	funcs    *funcIndex
	traced   map[types.Object]bool
	reported map[ast.Node]bool
}

// field traces a function that is stored in a field of one of Braid's structs.
func (t *emitTracer) field(target, value ast.Expr) {
	if v, ok := t.funcs.object(target).(*types.Var); ok && v.IsField() && api.InPipeline(v) {
		t.callback(value, v.Type())
	}
}

// callback traces a function that Braid will call as one of type declared.
func (t *emitTracer) callback(fn ast.Expr, declared types.Type) {
	if i := api.EmitParam(declared); i >= 0 {
		for _, param := range t.funcs.params(fn, i) {
			t.variable(param, param)
		}
	}
}

// variable traces a variable that holds emit, or a closure that uses it. Emit came
// into the present function as param.
func (t *emitTracer) variable(v, param types.Object) {
	if t.traced[v] {
		return
	}
	t.traced[v] = true
	for _, use := range t.funcs.uses[v] {
		t.value(use, param)
		for lit := range use.Enclosing((*ast.FuncLit)(nil)) {
			if !flow.Contains(lit.Node(), v.Pos()) && !flow.Contains(lit.Node(), param.Pos()) {
				t.value(lit, param)
			}
		}
	}
}

// value traces the expression at c, which is emit or a closure that uses it.
func (t *emitTracer) value(c inspector.Cursor, param types.Object) {
	c = flow.Outer(c)
	if _, targets := flow.Assigned(c); len(targets) == 1 {
		if v, ok := t.funcs.object(targets[0]).(*types.Var); ok && v.Kind() != types.FieldVar && v.Kind() != types.PackageVar {
			t.variable(v, param)
		}
	}
	expr, ok := c.Parent().Node().(*ast.CallExpr)
	if !ok {
		return
	}
	if c.Parent().ParentEdgeKind() == edge.GoStmt_Call {
		t.report(c.Parent().Parent().Node(), "this go statement")
	} else if kind, i := c.ParentEdge(); kind == edge.CallExpr_Args {
		if taker, ok := asCall(t.pass, c.Parent()); ok && startsGoroutine(taker) {
			t.report(expr, "a goroutine of "+taker.callee.Name())
			return
		}
		for _, next := range t.funcs.params(expr.Fun, i) {
			t.variable(next, next)
		}
	}
}

func (t *emitTracer) report(n ast.Node, where string) {
	if !t.reported[n] {
		t.reported[n] = true
		report(t.pass, n, "emit is used in %s, but belongs to the goroutine that was given it", where)
	}
}

// startsGoroutine reports whether c runs the functions that it is given on other goroutines.
func startsGoroutine(c call) bool {
	switch pkg, name := api.PackageOf(c.callee), c.callee.Name(); pkg {
	case "sync", "golang.org/x/sync/errgroup":
		return name == "Go" || name == "TryGo"
	case "time", "context":
		return name == "AfterFunc"
	}
	if api.Public(c.callee) && c.callee.Pkg().Name() == "initiate" {
		return true
	}
	return api.InPipeline(c.callee) && slices.ContainsFunc(c.expr.Args, func(arg ast.Expr) bool {
		option, ok := arg.(*ast.CallExpr)
		if !ok {
			return false
		}
		fn := api.Callee(c.pass.TypesInfo, option)
		return fn != nil && api.InPipeline(fn) && fn.Name() == "Workers"
	})
}
