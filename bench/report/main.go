// Report runs every benchmark of both modules, one package at a time, and
// rewrites docs/benchmarks.md, the chart, and the figures that other pages quote.
// Run it in the bench directory, on an idle machine:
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
)

const (
	resultsPage = "../docs/benchmarks.md"
	chart       = "../docs/images/performance.svg"
)

// quotingPages may quote figures; see [requote].
var quotingPages = []string{"../README.md", "../docs/performance.md"}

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
	old, err := os.ReadFile(resultsPage)
	if err != nil {
		return err
	}
	suites, err := findSuites("..")
	if err != nil {
		return err
	}
	suites = slices.DeleteFunc(suites, func(s *suite) bool {
		s.kept = sectionOf(string(old), s.dir)
		return s.kept == "" && !chosen.MatchString(s.dir)
	})
	results := string(old)
	for _, s := range suites {
		if !chosen.MatchString(s.dir) {
			continue
		}
		if err := s.measure(); err != nil {
			return err
		}
		results = writeTables(suites) // after each, so that a later failure loses nothing
		if err := os.WriteFile(resultsPage, []byte(results), 0o666); err != nil {
			return err
		}
	}
	return publish(readSpeedups(results))
}

// publish redraws the chart and updates the quoted figures.
func publish(tables []table) error {
	for _, name := range quotingPages {
		old, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		text, err := requote(string(old), tables)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return os.WriteFile(chart, []byte(drawChart(tables)), 0o666)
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
