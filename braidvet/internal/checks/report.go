package checks

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const ignoreDirective = "//braidvet:ignore "

// report reports at n, unless a directive with a reason covers its first line.
func report(pass *analysis.Pass, n ast.Node, format string, args ...any) {
	for _, file := range pass.Files {
		if file.FileStart <= n.Pos() && n.Pos() < file.FileEnd && !ignored(pass, file, line(pass, n.Pos())) {
			pass.ReportRangef(n, format, args...)
		}
	}
}

func line(pass *analysis.Pass, pos token.Pos) int { return pass.Fset.Position(pos).Line }

func ignored(pass *analysis.Pass, file *ast.File, reported int) bool {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !strings.HasPrefix(strings.TrimSpace(comment.Text), ignoreDirective) {
				continue
			}
			if at := line(pass, comment.Pos()); at == reported || at == reported-1 && !hasCode(pass, file, at) {
				return true
			}
		}
	}
	return false
}

func hasCode(pass *analysis.Pass, file *ast.File, at int) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case ast.Expr, ast.Stmt:
			if line(pass, n.Pos()) == at || line(pass, n.End()) == at {
				return true
			}
		}
	}
	return false
}
