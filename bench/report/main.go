// Report runs every benchmark of both modules, one package at a time, and
// rewrites the tables in docs/performance.md and the chart beside them. Run it
// in the bench directory, on an idle machine:
//
//	go run ./report
//
// It keeps the raw output in results/, so that -only can measure some packages
// again and keep the figures of the others.
//
// A benchmark is named BenchmarkThing/case/implementation. Ours is "braid", a
// baseline that does not do the same job begins with "ref-", and the rest are
// peers. The function's doc comment is its method.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	introduction, _, found := strings.Cut(string(old), marker)
	if !found {
		return fmt.Errorf("%s lacks the line %q", page, marker)
	}
	suites, err := findSuites("..")
	if err != nil {
		return err
	}
	for _, s := range suites {
		raw := filepath.Join("results", strings.ReplaceAll(s.dir, "/", "-")+".txt")
		if chosen.MatchString(s.dir) {
			if err := measure(s.dir, raw); err != nil {
				return err
			}
		}
		output, err := os.ReadFile(raw)
		if err != nil {
			return fmt.Errorf("%s has not been measured: %w", s.dir, err)
		}
		if err := s.read(string(output)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(chart, []byte(drawChart(suites)), 0o666); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(introduction+marker+writeTables(suites)), 0o666)
}

func measure(dir, raw string) error {
	log.Print("measuring ", dir)
	cmd := exec.Command("go", "test", "-run", "^$", "-bench", ".", "-timeout", "1h", "-count", fmt.Sprint(*count), "-benchtime", *benchtime)
	var output bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join("..", dir), &output, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", dir, err, &output)
	}
	if err := os.MkdirAll(filepath.Dir(raw), 0o777); err != nil {
		return err
	}
	return os.WriteFile(raw, output.Bytes(), 0o666)
}
