package checks

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/flow"
)

// A funcIndex says, for one package, which functions an expression can stand for
// and where each variable of function type is used.
type funcIndex struct {
	info   *types.Info
	uses   map[types.Object][]inspector.Cursor
	decls  map[types.Object]*ast.FuncDecl
	values map[types.Object][]ast.Expr // all that is assigned to a variable
}

func indexFuncs(pass *analysis.Pass) *funcIndex {
	x := &funcIndex{pass.TypesInfo, map[types.Object][]inspector.Cursor{}, map[types.Object]*ast.FuncDecl{}, map[types.Object][]ast.Expr{}}
	for c := range root(pass).Preorder((*ast.Ident)(nil), (*ast.FuncDecl)(nil), (*ast.AssignStmt)(nil), (*ast.ValueSpec)(nil)) {
		switch n := c.Node().(type) {
		case *ast.Ident:
			if v := x.info.Uses[n]; isFuncVar(v) {
				x.uses[v] = append(x.uses[v], c)
			}
		case *ast.FuncDecl:
			x.decls[x.info.Defs[n.Name]] = n
		default:
			lhs, rhs := flow.Sides(n)
			for i, value := range rhs {
				if v := x.object(lhs[i]); isFuncVar(v) {
					x.values[v] = append(x.values[v], value)
				}
			}
		}
	}
	return x
}

func isFuncVar(obj types.Object) bool {
	v, ok := obj.(*types.Var)
	if ok {
		_, ok = v.Type().Underlying().(*types.Signature)
	}
	return ok
}

// object returns the variable, field or function that e names, or nil.
func (x *funcIndex) object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return x.object(e.Sel)
	case *ast.IndexExpr:
		return x.generic(e.X)
	case *ast.IndexListExpr:
		return x.generic(e.X)
	case *ast.Ident:
		obj := x.info.ObjectOf(e)
		if fn, ok := obj.(*types.Func); ok {
			return fn.Origin()
		}
		return obj
	}
	return nil
}

func (x *funcIndex) generic(e ast.Expr) types.Object {
	if fn, ok := x.object(e).(*types.Func); ok {
		return fn
	}
	return nil
}

// params returns the i'th parameter of each function that e can stand for.
func (x *funcIndex) params(e ast.Expr, i int) (params []*types.Var) {
	for _, fn := range x.resolve(e, map[ast.Expr]bool{}) {
		if i < fn.signature.Params().Len() {
			params = append(params, fn.signature.Params().At(i))
		}
	}
	return params
}

type funcSource struct {
	signature *types.Signature
	body      *ast.BlockStmt
}

func (x *funcIndex) resolve(e ast.Expr, seen map[ast.Expr]bool) (funcs []funcSource) {
	if seen[e] {
		return nil
	}
	seen[e] = true
	obj := x.object(e)
	if decl := x.decls[obj]; obj != nil && decl != nil && decl.Body != nil {
		return []funcSource{{obj.Type().(*types.Signature), decl.Body}}
	}
	values := x.values[obj]
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		return []funcSource{{x.info.TypeOf(e).(*types.Signature), e.Body}}
	case *ast.CallExpr:
		if x.info.Types[e.Fun].IsType() {
			values = e.Args
		}
		for _, factory := range x.resolve(e.Fun, seen) {
			values = append(values, firstResults(factory.body)...)
		}
	}
	for _, value := range values {
		funcs = append(funcs, x.resolve(value, seen)...)
	}
	return funcs
}

func firstResults(body *ast.BlockStmt) (results []ast.Expr) {
	ast.Inspect(body, func(n ast.Node) bool {
		if ret, ok := n.(*ast.ReturnStmt); ok && len(ret.Results) > 0 {
			results = append(results, ret.Results[0])
		}
		_, nested := n.(*ast.FuncLit)
		return !nested
	})
	return results
}
