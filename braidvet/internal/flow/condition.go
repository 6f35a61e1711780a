package flow

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// key is equal for expressions that are spelled alike and name the same things.
func (f *Func) key(e ast.Expr) string {
	key := []byte(types.ExprString(e))
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok && f.info.ObjectOf(id) != nil {
			key = fmt.Appendf(key, " %d", f.info.ObjectOf(id).Pos())
		}
	}
	return string(key)
}

// Same reports whether two expressions are spelled alike and name the same things.
func (f *Func) Same(a, b ast.Expr) bool { return f.key(ast.Unparen(a)) == f.key(ast.Unparen(b)) }

// places returns the keys of the variables, fields and elements that n mentions.
func (f *Func) places(n ast.Node) (keys []string) {
	for n := range ast.Preorder(n) {
		switch n.(type) {
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
			keys = append(keys, f.key(n.(ast.Expr)))
		}
	}
	return keys
}

// normalize gives one form to the ways of writing a comparison. One with a
// [walker.literal] becomes its other operand.
func (w *walker) normalize(cond ast.Expr) (normal ast.Expr, negated bool) {
	cond = ast.Unparen(cond)
	e, ok := cond.(*ast.BinaryExpr)
	if !ok {
		return cond, false
	}
	switch e.Op {
	case token.LEQ:
		return &ast.BinaryExpr{X: e.X, Op: token.GTR, Y: e.Y}, true
	case token.GEQ:
		return &ast.BinaryExpr{X: e.X, Op: token.LSS, Y: e.Y}, true
	case token.EQL, token.NEQ:
		for _, sides := range [][2]ast.Expr{{e.X, e.Y}, {e.Y, e.X}} {
			if value := w.literal(sides[1]); value != unknown {
				return ast.Unparen(sides[0]), (value == isFalse) == (e.Op == token.EQL)
			}
		}
		return &ast.BinaryExpr{X: e.X, Op: token.EQL, Y: e.Y}, e.Op == token.NEQ
	}
	return cond, false
}

// literal returns the truth of nil, an empty composite literal or a bool constant.
func (w *walker) literal(e ast.Expr) truth {
	if lit, ok := ast.Unparen(e).(*ast.CompositeLit); ok && lit.Elts == nil {
		return isFalse
	}
	switch tv := w.info.Types[e]; {
	case tv.IsNil():
		return isFalse
	case tv.Value != nil && tv.Value.Kind() == constant.Bool:
		return truthOf(constant.BoolVal(tv.Value))
	}
	return unknown
}

// chooseConditions picks the conditions to remember. Each may double the number
// of paths, so they are only those around Start and Guarded.
func (w *walker) chooseConditions() {
	start, _ := w.FindNode(w.Start)
	for _, place := range append(Mentions{start}, w.Guarded...) {
		for c := range place.Enclosing((*ast.IfStmt)(nil), (*ast.SwitchStmt)(nil)) {
			switch stmt := c.Node().(type) {
			case *ast.IfStmt:
				w.remember(stmt.Cond, place == start)
			case *ast.SwitchStmt:
				for _, clause := range stmt.Body.List {
					for _, cond := range clause.(*ast.CaseClause).List {
						if stmt.Tag != nil {
							cond = &ast.BinaryExpr{X: stmt.Tag, Op: token.EQL, Y: cond}
						}
						w.remember(cond, place == start)
					}
				}
			}
		}
	}
}

// remember adds the operands of cond. A call may answer differently each time,
// so it is trusted only in a condition around Start.
func (w *walker) remember(cond ast.Expr, aroundStart bool) {
	switch e := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			w.remember(e.X, aroundStart)
			return
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			w.remember(e.X, aroundStart)
			w.remember(e.Y, aroundStart)
			return
		}
	}
	for n := range ast.Preorder(cond) {
		if call, ok := n.(*ast.CallExpr); ok && !aroundStart && !w.info.Types[call.Fun].IsBuiltin() {
			return
		}
	}
	cond, _ = w.normalize(cond)
	w.remembered[w.key(cond)] = true
	if comparison, ok := cond.(*ast.BinaryExpr); ok && aroundStart {
		w.startGuards = append(w.startGuards, comparison)
	}
	for _, key := range w.places(cond) {
		w.guarding[key] = true
	}
}

// evaluate returns the truth of a normalized condition.
func (w *walker) evaluate(cond ast.Expr, p path) truth {
	if value := w.literal(cond); value != unknown {
		return value
	}
	if value := p.facts[w.key(cond)]; value != unknown {
		return value
	}
	switch {
	case w.Succeeded && w.matchesOutcome(cond, p):
		return isFalse
	case w.dependsOnOutcome(cond, p) || w.resemblesGuard(cond, p):
		return hidden
	}
	if pkg, _ := w.callee(cond); isTestify(pkg) {
		return isTrue
	}
	return unknown
}

// resemblesGuard reports whether cond compares an operand of a condition around
// Start in another way, as n == 0 does after n > 0.
func (w *walker) resemblesGuard(cond ast.Expr, p path) bool {
	comparison, ok := cond.(*ast.BinaryExpr)
	return ok && p.started && slices.ContainsFunc(w.startGuards, func(guard *ast.BinaryExpr) bool {
		return p.facts[w.key(guard)] != unknown && w.Same(guard.X, comparison.X)
	})
}

// matchesOutcome reports whether cond asks if the outcome is one particular error.
func (w *walker) matchesOutcome(cond ast.Expr, p path) bool {
	switch e := cond.(type) {
	case *ast.BinaryExpr:
		return e.Op == token.EQL && (w.isOutcome(e.X, p) || w.isOutcome(e.Y, p))
	case *ast.CallExpr:
		pkg, name := w.callee(e)
		return pkg == "errors" && (name == "Is" || name == "As") && w.isOutcome(e.Args[0], p)
	}
	return false
}
