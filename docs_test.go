package braid_test

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func TestReadmeShowsTheExample(t *testing.T) {
	unspaced := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(read(t, "README.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.Contains(t, unspaced(read(t, "example_test.go")), unspaced(block[1]))
	}
}

func TestManualLinksOnlyToFilesThatExist(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	code, link := regexp.MustCompile("(?s)```.*?```|`[^`]*`"), regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range append(pages, "README.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), match[1]))
			assert.NoError(t, err, page)
		}
	}
}

func TestArchitectureDrawsOnlyRealImports(t *testing.T) {
	lines := regexp.MustCompile(`(?m)^ +(.* --> .*)$`).FindAllStringSubmatch(read(t, "docs/architecture.md"), -1)
	require.NotEmpty(t, lines)
	for _, line := range lines {
		groups := strings.Split(strings.TrimSpace(line[1]), " --> ")
		for i, importers := range groups[:len(groups)-1] {
			for importer := range strings.SplitSeq(importers, " & ") {
				pkg, err := build.ImportDir(importer, 0)
				require.NoError(t, err)
				for imported := range strings.SplitSeq(groups[i+1], " & ") {
					assert.Contains(t, pkg.Imports, "github.com/braid/braid/"+imported, importer)
				}
			}
		}
	}
}
