package checks

import (
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/braid/braid/braidvet/internal/api"
	"github.com/braid/braid/braidvet/internal/flow"
)

// UnrunStream reports a stream that is built and never run.
var UnrunStream = &analysis.Analyzer{
	Name: "unrunstream",
	Doc: `report a pipeline.Stream that is built and never run

A Stream only describes work, and an operator leaves its input as it was. Nothing
happens unless the result reaches a sink, such as Each, Collect or Drain.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer, findCreators},
	Run:      runUnrunStream,
}

func runUnrunStream(pass *analysis.Pass) (any, error) {
	known := pass.ResultOf[findCreators].(creators)
	for c := range calls(pass, root(pass)) {
		if api.IsAll(c.callee) && c.blank(0) && !c.blank(1) { // itererr reports the loss of both
			c.report("the iterator from %s is discarded, so the stream is never run", c.name())
		}
		if t := known.creates(c.callee); t == nil || !api.IsStream(t) {
			continue
		}
		counts := func(read inspector.Cursor) bool {
			// In a loop, s = Map(s, f) reads its own result to no effect.
			return !flow.Discarded(read) && (!flow.Contains(c.expr, read.Node().Pos()) || !feedsOperator(pass, read))
		}
		// Given other results, a caller may want only those.
		if c.blank(0) && c.results().Len() == 1 || c.unused(0, counts) {
			c.report("the stream from %s is never run; give it to a sink such as Each or Drain", c.name())
		}
	}
	return nil, nil
}

// feedsOperator reports whether the expression at c is an input of a function of
// Braid that makes a stream.
func feedsOperator(pass *analysis.Pass, c inspector.Cursor) bool {
	parent := flow.Outer(c).Parent()
	if flow.Selected(c) != nil {
		parent = parent.Parent()
	}
	operator, ok := asCall(pass, parent)
	return ok && api.Public(operator.callee) && operator.results().Len() == 1 && api.IsStream(operator.results().At(0).Type())
}
