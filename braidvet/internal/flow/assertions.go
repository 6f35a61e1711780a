package flow

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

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
