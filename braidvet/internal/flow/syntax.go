package flow

import (
	"go/ast"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// Outer returns the expression at c together with any parentheses around it.
func Outer(c inspector.Cursor) inspector.Cursor {
	for c.ParentEdgeKind() == edge.ParenExpr_X {
		c = c.Parent()
	}
	return c
}

// Dropped reports whether the call at c is a statement, so that its results are lost.
func Dropped(c inspector.Cursor) bool {
	kind := Outer(c).ParentEdgeKind()
	return kind == edge.ExprStmt_X || kind == edge.GoStmt_Call || kind == edge.DeferStmt_Call
}

// Sides returns the two sides of an assignment or a variable declaration. They
// are nil for any other node.
func Sides(n ast.Node) (lhs, rhs []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs, n.Rhs
	case *ast.ValueSpec:
		for _, name := range n.Names {
			lhs = append(lhs, name)
		}
		return lhs, n.Values
	}
	return nil, nil
}

// Assigned returns the assignment or declaration that takes the values of the
// expression at c, and where each of them goes. It returns nil if there is none.
func Assigned(c inspector.Cursor) (stmt ast.Node, targets []ast.Expr) {
	c = Outer(c)
	kind, i := c.ParentEdge()
	if kind != edge.AssignStmt_Rhs && kind != edge.ValueSpec_Values {
		return nil, nil
	}
	stmt = c.Parent().Node()
	lhs, rhs := Sides(stmt)
	if len(rhs) > 1 {
		lhs = lhs[i : i+1]
	}
	return stmt, lhs
}

// IsBlank reports whether e is the blank identifier.
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// Discarded reports whether the single value at c is assigned to the blank identifier.
func Discarded(c inspector.Cursor) bool {
	_, targets := Assigned(c)
	return len(targets) == 1 && IsBlank(targets[0])
}

// Selected returns the selector that has the expression at c as its operand, or nil.
func Selected(c inspector.Cursor) *ast.SelectorExpr {
	sel, _ := Outer(c).Parent().Node().(*ast.SelectorExpr)
	return sel
}

// Called returns the call that has the expression at c as its function.
func Called(c inspector.Cursor) (call inspector.Cursor, ok bool) {
	c = Outer(c)
	return c.Parent(), c.ParentEdgeKind() == edge.CallExpr_Fun
}
