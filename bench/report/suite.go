package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A suite is the benchmarks of one package.
type suite struct {
	dir        string // from the repository's root
	machine    string
	benchmarks []*benchmark
	kept       string // its section of the page, unless it has been measured again
}

type benchmark struct {
	name   string // without "Benchmark"
	method string
	cases  []*comparison
}

// A comparison is the results of several implementations on one case.
type comparison struct {
	name    string
	results []*result
}

type result struct {
	implementation string
	samples        map[string][]float64 // by unit
}

const ours = "braid"

func findSuites(root string) ([]*suite, error) {
	var suites []*suite
	files := os.DirFS(root)
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ParseComments)
		if err != nil {
			return err
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "Benchmark") {
				dir := path.Dir(name)
				s := entry(&suites, func(s *suite) bool { return s.dir == dir }, suite{dir: dir})
				s.benchmarks = append(s.benchmarks, &benchmark{name: strings.TrimPrefix(f.Name.Name, "Benchmark"), method: f.Doc.Text()})
			}
		}
		return nil
	})
	// Each package of the bench module goes beside what it measures.
	slices.SortStableFunc(suites, func(a, b *suite) int {
		return cmp.Compare(strings.TrimPrefix(a.dir, "bench/"), strings.TrimPrefix(b.dir, "bench/"))
	})
	return suites, err
}

// entry returns the element of list that matches, after adding fresh if none does.
func entry[T any](list *[]*T, matches func(*T) bool, fresh T) *T {
	if i := slices.IndexFunc(*list, matches); i >= 0 {
		return (*list)[i]
	}
	*list = append(*list, &fresh)
	return &fresh
}

var resultLine = regexp.MustCompile(`^Benchmark(\S+?)(?:-(\d+))?\s+\d+\s+(.+)`)

// read takes in the output of go test.
func (s *suite) read(output string) error {
	cpu := ""
	for line := range strings.Lines(output) {
		if name, ok := strings.CutPrefix(line, "cpu: "); ok {
			cpu = strings.TrimSpace(name)
		}
		match := resultLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		s.machine = fmt.Sprintf("%s, GOMAXPROCS %s", cpu, cmp.Or(match[2], "1"))
		levels := strings.Split(match[1], "/")
		if len(levels) == 1 {
			levels = append(levels, ours)
		}
		name, implementation := strings.Join(levels[1:len(levels)-1], ", "), levels[len(levels)-1]
		b := entry(&s.benchmarks, func(b *benchmark) bool { return b.name == levels[0] }, benchmark{name: levels[0]})
		c := entry(&b.cases, func(c *comparison) bool { return c.name == name }, comparison{name: name})
		r := entry(&c.results, func(r *result) bool { return r.implementation == implementation },
			result{implementation, map[string][]float64{}})
		for pair := range slices.Chunk(strings.Fields(match[3]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) != 2 {
				return fmt.Errorf("%s: cannot read the result %q", s.dir, line)
			}
			r.samples[pair[1]] = append(r.samples[pair[1]], value)
		}
	}
	return nil
}

func (r *result) median(unit string) float64 {
	sorted := slices.Sorted(slices.Values(r.samples[unit]))
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// speedup returns the time of the fastest peer divided by ours, or 0 if either
// is missing.
func (c *comparison) speedup() float64 {
	var own, best float64
	for _, r := range c.results {
		switch t := r.median("ns/op"); {
		case r.implementation == ours:
			own = t
		case !strings.HasPrefix(r.implementation, "ref-") && (best == 0 || t < best):
			best = t
		}
	}
	if own == 0 {
		return 0
	}
	return best / own
}
