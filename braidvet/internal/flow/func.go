// Package flow follows the result of a call through the function that makes it.
// It knows nothing of Braid.
package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"
)

// A Func is a function declaration or literal.
type Func struct {
	inspector.Cursor
	Type *ast.FuncType

	info  *types.Info
	graph *cfg.CFG
}

// Enclosing returns the innermost function that is or contains c. It returns nil
// at package level.
func Enclosing(info *types.Info, graphs *ctrlflow.CFGs, c inspector.Cursor) *Func {
	for fn := range c.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		switch n := fn.Node().(type) {
		case *ast.FuncDecl:
			if graph := graphs.FuncDecl(n); graph != nil {
				return &Func{fn, n.Type, info, graph}
			}
		case *ast.FuncLit:
			return &Func{fn, n.Type, info, graphs.FuncLit(n)}
		}
	}
	return nil
}

// Owns reports whether c runs as part of f itself, not in a literal within it.
func (f *Func) Owns(c inspector.Cursor) bool {
	for fn := range c.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn == f.Cursor
	}
	return false
}

// Mentions is a set of places in the source.
type Mentions []inspector.Cursor

// In reports whether any of the places is within n.
func (m Mentions) In(n ast.Node) bool {
	return slices.ContainsFunc(m, func(c inspector.Cursor) bool { return Contains(n, c.Node().Pos()) })
}

// Where returns the places for which keep is true.
func (m Mentions) Where(keep func(inspector.Cursor) bool) Mentions {
	return slices.DeleteFunc(slices.Clone(m), func(c inspector.Cursor) bool { return !keep(c) })
}

// Contains reports whether pos is within n.
func Contains(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// A Var is a local variable, with its mentions in its function and the literals
// in that. A bare return reads a named result.
type Var struct {
	Func          *Func
	Reads, Writes Mentions
}

// Local returns the variable that e names, or nil unless f declares it.
func (f *Func) Local(e ast.Expr) *Var {
	id, ok := ast.Unparen(e).(*ast.Ident)
	if !ok {
		return nil
	}
	obj, ok := f.info.ObjectOf(id).(*types.Var)
	if !ok || !Contains(f.Node(), obj.Pos()) {
		return nil
	}
	v := &Var{Func: f}
	for c := range f.Preorder((*ast.Ident)(nil), (*ast.ReturnStmt)(nil)) {
		switch n := c.Node().(type) {
		case *ast.ReturnStmt:
			if n.Results == nil && obj.Kind() == types.ResultVar && f.Owns(c) {
				v.Reads = append(v.Reads, c)
			}
		case *ast.Ident:
			if f.info.ObjectOf(n) != obj {
				continue
			}
			switch Outer(c).ParentEdgeKind() {
			case edge.AssignStmt_Lhs, edge.ValueSpec_Names, edge.RangeStmt_Key, edge.RangeStmt_Value, edge.Field_Names:
				v.Writes = append(v.Writes, c)
			default:
				v.Reads = append(v.Reads, c)
			}
		}
	}
	return v
}

// Param returns the i'th parameter of f, or nil if that has no name.
func (f *Func) Param(i int) *Var {
	for _, field := range f.Type.Params.List {
		if i < len(field.Names) {
			return f.Local(field.Names[i])
		}
		i -= len(field.Names)
	}
	return nil
}

// Aliased reports whether a value that stmt assigns to v may reach one of uses
// by a way that the control flow does not show: through a pointer to v, or in a
// closure made earlier.
func (v *Var) Aliased(stmt ast.Node, uses Mentions) bool {
	return slices.ContainsFunc(uses, func(c inspector.Cursor) bool {
		if unary, ok := Outer(c).Parent().Node().(*ast.UnaryExpr); ok && unary.Op == token.AND {
			return true
		}
		return !v.Func.Owns(c) && c.Node().Pos() < stmt.End()
	})
}

// Overwrites reports whether the node n of the control-flow graph assigns to v.
func (v *Var) Overwrites(n ast.Node) bool { return v.Writes.Where(v.Func.Owns).In(n) }

// Reaches reports whether the value that v has after the node at pos may get to
// one of uses.
func (v *Var) Reaches(pos token.Pos, uses Mentions) bool {
	for _, b := range v.Func.graph.Blocks {
		if i := slices.IndexFunc(b.Nodes, func(n ast.Node) bool { return Contains(n, pos) }); i >= 0 {
			return v.reaches(b, i+1, uses, map[*cfg.Block]bool{})
		}
	}
	return true
}

// ReachesAfter is Reaches for the value that v has once loop has run out.
func (v *Var) ReachesAfter(loop *ast.RangeStmt, uses Mentions) bool {
	return slices.ContainsFunc(v.Func.graph.Blocks, func(b *cfg.Block) bool {
		return b.Kind == cfg.KindRangeDone && b.Stmt == loop && v.reaches(b, 0, uses, map[*cfg.Block]bool{})
	})
}

func (v *Var) reaches(b *cfg.Block, from int, uses Mentions, seen map[*cfg.Block]bool) bool {
	for _, n := range b.Nodes[from:] {
		if uses.In(n) {
			return true
		}
		if v.Overwrites(n) {
			return false
		}
	}
	for _, next := range b.Succs {
		if !seen[next] {
			seen[next] = true
			if v.reaches(next, 0, uses, seen) {
				return true
			}
		}
	}
	return false
}
