package flow

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// A truth is what a path knows of a condition. An operand that is no bool counts
// as true when it is not zero.
type truth int

const (
	unknown truth = iota // it can go either way
	isTrue
	isFalse
	hidden // the call's outcome decides it, but not in a way that is understood
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

// A path is what is known at one point of one way through a function.
type path struct {
	started bool             // Search.Start has run
	current bool             // Search.Outcome has not been assigned since
	tested  bool             // see Search.Visit
	facts   map[string]truth // by walker.key; shared between paths, so never changed
}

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
// so it is trusted only if asked to.
func (w *walker) remember(cond ast.Expr, trustCalls bool) {
	switch e := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			w.remember(e.X, trustCalls)
			return
		}
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			w.remember(e.X, trustCalls)
			w.remember(e.Y, trustCalls)
			return
		}
	}
	for n := range ast.Preorder(cond) {
		if call, ok := n.(*ast.CallExpr); ok && !trustCalls && !w.info.Types[call.Fun].IsBuiltin() {
			return
		}
	}
	cond, _ = w.normalize(cond)
	w.remembered[w.key(cond)] = true
	for _, key := range w.places(cond) {
		w.guarding[key] = true
	}
}

func (w *walker) learn(p path, cond ast.Expr, value truth) path {
	key := w.key(cond)
	w.conditions[key] = cond
	facts := map[string]truth{}
	maps.Copy(facts, p.facts)
	facts[key] = value
	p.facts = facts
	return p
}

// forget drops what is known of target, and of the conditions that mention it.
func (w *walker) forget(p path, target ast.Expr) path {
	p.current = p.current && !w.isOutcome(target, p)
	assigned := w.key(target)
	p.facts = maps.Clone(p.facts)
	maps.DeleteFunc(p.facts, func(key string, _ truth) bool { return slices.Contains(w.places(w.conditions[key]), assigned) })
	return p
}

// execute returns what is known after n.
func (w *walker) execute(n ast.Node, before path) path {
	p := before
	p.tested = p.tested || w.assertsSuccess(n, p)
	if step, ok := n.(*ast.IncDecStmt); ok {
		return w.forget(p, step.X)
	}
	lhs, rhs := Sides(n)
	for i, target := range lhs {
		p = w.forget(p, target)
		var source ast.Expr
		if len(rhs) > 0 {
			source = rhs[min(i, len(rhs)-1)]
		}
		if value := w.assigned(target, source, before); value != unknown {
			p = w.learn(p, target, value)
		}
	}
	if n == w.Start {
		p = w.assumeOutcome(p)
	}
	return p
}

// assigned returns what is known of target once it is given source, which is nil
// for the zero value.
func (w *walker) assigned(target, source ast.Expr, p path) truth {
	switch {
	case source != nil && w.dependsOnOutcome(source, p):
		return hidden
	case w.isFlag(target):
		if source == nil {
			return isFalse
		}
		cond, negated := w.normalize(source)
		if value := w.evaluate(cond, p); value != unknown {
			return truthOf((value == isTrue) != negated)
		}
	case p.started && source != nil && w.info.Types[source].Value != nil && w.guarding[w.key(target)]:
		return hidden // a note of what is held, as in state = waiting
	}
	return unknown
}

// isFlag reports whether e is a bool variable that only this function's own
// statements can change.
func (w *walker) isFlag(e ast.Expr) bool {
	if !isBool(w.info.TypeOf(e)) {
		return false
	}
	v := w.Local(e)
	return v != nil && len(v.Writes.Where(w.Owns)) == len(v.Writes) && !v.Aliased(w.Type, v.Reads)
}

func isBool(t types.Type) bool {
	return t != nil && types.Identical(t.Underlying(), types.Typ[types.Bool])
}

func (w *walker) assumeOutcome(p path) path {
	p.started, p.tested = true, false
	for _, result := range w.Related {
		p = w.learn(p, result, hidden)
	}
	if w.NonNil != nil {
		p = w.learn(p, w.NonNil, isTrue)
	}
	if w.Outcome != nil {
		p = w.learn(p, w.Outcome, truthOf(w.Succeeded == isBool(w.info.TypeOf(w.Outcome))))
		p.current = true
	}
	return p
}

func (w *walker) isOutcome(e ast.Expr, p path) bool { return p.current && w.Same(e, w.Outcome) }

func (w *walker) dependsOnOutcome(n ast.Node, p path) bool {
	return p.started && slices.ContainsFunc(w.places(n), func(key string) bool {
		return p.facts[key] == hidden || p.current && key == w.key(w.Outcome)
	})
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
	case w.dependsOnOutcome(cond, p):
		return hidden
	}
	if pkg, _ := w.callee(cond); isTestify(pkg) {
		return isTrue
	}
	return unknown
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

// callee names the function that the expression or statement n calls, if it is a call.
func (w *walker) callee(n ast.Node) (pkg, name string) {
	if stmt, ok := n.(*ast.ExprStmt); ok {
		n = stmt.X
	}
	if call, ok := n.(*ast.CallExpr); ok {
		if fn, ok := typeutil.Callee(w.info, call).(*types.Func); ok && fn.Pkg() != nil {
			return fn.Pkg().Path(), fn.Name()
		}
	}
	return "", ""
}

func isTestify(pkg string) bool { return strings.HasPrefix(pkg, "github.com/stretchr/testify/") }

// givesUp reports whether n fails or skips a test, or logs a fatal error. The
// graph knows that only of calls that are static and do not return.
func (w *walker) givesUp(n ast.Node) bool {
	pkg, name := w.callee(n)
	switch strings.TrimSuffix(name, "f") {
	case "Fail", "FailNow":
		return pkg == "testing" || isTestify(pkg)
	case "Fatal", "Fatalln":
		return true
	case "Error", "Skip", "SkipNow":
		return pkg == "testing"
	}
	return false
}

func (w *walker) assertsSuccess(n ast.Node, p path) bool {
	pkg, name := w.callee(n)
	return isTestify(pkg) && strings.HasPrefix(name, "NoError") && w.dependsOnOutcome(n, p)
}
