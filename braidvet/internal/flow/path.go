package flow

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
)

// A truth is what a path knows of a condition. An operand that is no bool counts
// as true when it is not zero.
type truth int

const (
	unknown truth = iota // it can go either way
	isTrue
	isFalse
	hidden // what happened at Start decides it, but not in a way that is understood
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
	case p.started && w.guarding[w.key(target)] && w.isHandleChannel(source):
		return isTrue // as in ready = ticket.Ready(), where ready is nil between requests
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

// isHandleChannel reports whether e asks the result Search.NonNil for a channel.
func (w *walker) isHandleChannel(e ast.Expr) bool {
	call, ok := e.(*ast.CallExpr)
	if !ok || w.NonNil == nil {
		return false
	}
	method, ok := call.Fun.(*ast.SelectorExpr)
	_, isChannel := w.info.TypeOf(call).(*types.Chan)
	return ok && isChannel && w.Same(method.X, w.NonNil)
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
