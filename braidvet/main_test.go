package main

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/braid/braid/braidvet/internal/checks"
)

// inCases runs the go command in testdata, whose go.work joins the cases to the
// Braid of this checkout. It skips the test where there is none, as in the
// module cache.
func inCases(t *testing.T, args ...string) (string, error) {
	if _, err := os.Stat("testdata/go.work"); err != nil {
		t.Skip("the cases need a checkout of Braid")
	}
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = "testdata"
	cmd.Env = append(cmd.Environ(), "GOWORK=auto")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestChecks(t *testing.T) {
	t.Parallel()
	// analysistest does not download what the cases import.
	out, err := inCases(t, "list", "-deps", "-test", "./...")
	require.NoError(t, err, out)

	checkOf := map[string]*analysis.Analyzer{
		"streams":  checks.UnrunStream,
		"handles":  checks.LostHandle,
		"program":  checks.LostHandle,
		"wrappers": checks.LostHandle,
		"locks":    checks.LockErr,
		"iters":    checks.IterErr,
		"emits":    checks.GoEmit,
	}
	// Loading the cases takes most of the time, so one analyzer stands for all.
	each := &analysis.Analyzer{Name: "each", Doc: "run the check that a folder is for", Run: func(pass *analysis.Pass) (any, error) {
		if strings.HasSuffix(pass.Pkg.Path(), ".test") { // a generated main
			return nil, nil
		}
		return checkOf[path.Base(pass.Pkg.Path())].Run(pass)
	}}
	var folders []string
	for folder, check := range checkOf {
		folders = append(folders, "./"+folder)
		each.Requires = append(each.Requires, check.Requires...)
	}
	analysistest.Run(t, analysistest.TestData(), each, folders...)
}

func TestAsAToolOfGoVet(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "braidvet.exe")
	built, err := exec.CommandContext(t.Context(), "go", "build", "-o", tool, ".").CombinedOutput()
	require.NoError(t, err, string(built))

	out, err := inCases(t, "vet", "-vettool="+tool, "./wrappers")
	require.NoError(t, err, out)

	out, err = inCases(t, "vet", "-vettool="+tool, "./command")
	require.Error(t, err, out)
	for _, want := range []string{
		"command.go:15:3: emit is used",
		"command.go:18:2: the stream from Named",
		"command.go:19:2: the error of All",
		"command.go:20:2: the Ticket from Request",
		"command.go:21:2: the error of Lock",
	} {
		assert.Contains(t, out, want)
	}
}
