package checks

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// findCreators tells the functions that wrap one of Braid's from getters, and
// from helpers that see to the release themselves.
var findCreators = &analysis.Analyzer{
	Name:       "creators",
	Doc:        "find the functions that return a new stream or handle, and keep no hold on it",
	Requires:   []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer},
	FactTypes:  []analysis.Fact{new(isCreator)},
	ResultType: reflect.TypeFor[creators](),
	Run:        runCreators,
}

type isCreator struct{}

func (*isCreator) AFact() {}

// creators has the functions, besides Braid's own, whose first result is a
// stream or handle that only the caller can run or end.
type creators map[types.Object]bool

// creates returns the type of the new stream or handle that is fn's first
// result, or nil.
func (known creators) creates(fn *types.Func) types.Type {
	if known[fn] || api.Public(fn) {
		return streamOrHandle(fn)
	}
	return nil
}

func streamOrHandle(fn *types.Func) types.Type {
	if results := fn.Signature().Results(); results.Len() > 0 {
		if t := results.At(0).Type(); api.IsStream(t) || api.IsHandle(t) {
			return t
		}
	}
	return nil
}

func runCreators(pass *analysis.Pass) (any, error) {
	known := creators{}
	for _, fact := range pass.AllObjectFacts() {
		known[fact.Object] = true
	}
	for grew := true; grew; {
		grew = false
		for c := range root(pass).Preorder((*ast.FuncDecl)(nil)) {
			obj, ok := pass.TypesInfo.Defs[c.Node().(*ast.FuncDecl).Name].(*types.Func)
			if !ok || known[obj] || streamOrHandle(obj) == nil {
				continue
			}
			if fn := enclosing(pass, c); fn != nil && known.returnsNew(pass, fn) {
				known[obj], grew = true, true
				pass.ExportObjectFact(obj, new(isCreator))
			}
		}
	}
	return known, nil
}

// returnsNew reports whether fn's first result is sometimes new, and otherwise zero.
func (known creators) returnsNew(pass *analysis.Pass, fn *flow.Func) (sometimes bool) {
	for c := range fn.Preorder((*ast.ReturnStmt)(nil)) {
		if !fn.Owns(c) {
			continue
		}
		var result ast.Expr
		if results := c.Node().(*ast.ReturnStmt).Results; results != nil {
			result = ast.Unparen(results[0])
		} else {
			result = fn.Type.Results.List[0].Names[0]
		}
		if lit, ok := result.(*ast.CompositeLit); ok && lit.Elts == nil || pass.TypesInfo.Types[result].IsNil() {
			continue
		}
		if v := fn.Local(result); !known.isNew(pass, result) && (v == nil || !known.holdsNew(pass, v)) {
			return false
		}
		sometimes = true
	}
	return sometimes
}

func (known creators) isNew(pass *analysis.Pass, e ast.Node) bool {
	expr, ok := e.(*ast.CallExpr)
	if !ok {
		return false
	}
	callee := api.Callee(pass.TypesInfo, expr)
	return callee != nil && known.creates(callee) != nil
}

// holdsNew reports whether v is only ever given new values, and leaves its
// function in no way but as a result that has not been ended.
func (known creators) holdsNew(pass *analysis.Pass, v *flow.Var) bool {
	given := v.Writes.Where(func(write inspector.Cursor) bool { return !declaresZero(write) })
	if len(given) == 0 || slices.ContainsFunc(given, func(write inspector.Cursor) bool { return !known.givesNew(pass, write) }) {
		return false
	}
	returns := v.Reads.Where(func(c inspector.Cursor) bool {
		_, bare := c.Node().(*ast.ReturnStmt)
		return v.Func.Owns(c) && (bare || c.ParentEdgeKind() == edge.ReturnStmt_Results)
	})
	return !slices.ContainsFunc(v.Reads, func(c inspector.Cursor) bool {
		if slices.Contains(returns, c) || feedsOperator(pass, c) {
			return false
		}
		if api.IsStream(pass.TypesInfo.TypeOf(c.Node().(ast.Expr))) {
			return true
		}
		return disposes(pass, c) && (!v.Func.Owns(c) || v.Reaches(c.Node().Pos(), returns))
	})
}

// declaresZero reports whether write names a result, or a variable that has no value yet.
func declaresZero(write inspector.Cursor) bool {
	if spec, ok := write.Parent().Node().(*ast.ValueSpec); ok {
		return spec.Values == nil
	}
	return write.Parent().Parent().ParentEdgeKind() == edge.FuncType_Results
}

// givesNew reports whether write is the target of a creator's first result.
func (known creators) givesNew(pass *analysis.Pass, write inspector.Cursor) bool {
	_, rhs := flow.Sides(write.Parent().Node())
	_, i := write.ParentEdge()
	return i >= 0 && i < len(rhs) && known.isNew(pass, rhs[i])
}
