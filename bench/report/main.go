// Report runs every benchmark of both modules, one package at a time, and
// rewrites the tables in docs/performance.md and the chart beside them. Run it
// in the bench directory, on an idle machine:
//
//	go run ./report
//
// With -only it measures some packages, and keeps the page's figures for the others.
//
// A benchmark is named BenchmarkThing/case/implementation. Ours is "braid", a
// baseline that does not do the same job begins with "ref-", and the rest are
// peers. The function's doc comment is its method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	page   = "../docs/performance.md"
	chart  = "../docs/images/performance.svg"
	marker = "<!-- Everything below is written by bench/report. -->\n"
)

var (
	only      = flag.String("only", "", "measure only the packages that match this `regexp`")
	count     = flag.Int("count", 3, "runs of each benchmark, of which the median is shown")
	benchtime = flag.String("benchtime", "100ms", "as for go test")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := report(); err != nil {
		log.Fatal("report: ", err)
	}
}

func report() error {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	introduction, tables, found := strings.Cut(string(old), marker)
	if !found {
		return fmt.Errorf("%s lacks the line %q", page, marker)
	}
	suites, err := findSuites("..")
	if err != nil {
		return err
	}
	suites = slices.DeleteFunc(suites, func(s *suite) bool {
		s.kept = sectionOf(tables, s.dir)
		return s.kept == "" && !chosen.MatchString(s.dir)
	})
	for _, s := range suites {
		if chosen.MatchString(s.dir) {
			if err := s.measure(); err != nil {
				return err
			}
		}
	}
	tables = writeTables(suites)
	if err := os.WriteFile(chart, []byte(drawChart(tables)), 0o666); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(introduction+marker+tables), 0o666)
}

func (s *suite) measure() error {
	log.Print("measuring ", s.dir)
	cmd := exec.Command("go", "test", "-run", "^$", "-bench", ".", "-timeout", "1h", "-count", fmt.Sprint(*count), "-benchtime", *benchtime)
	cmd.Dir, cmd.Stderr = filepath.Join("..", s.dir), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", s.dir, err, output)
	}
	s.kept = ""
	return s.read(string(output))
}
