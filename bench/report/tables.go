package main

import (
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const preface = "# Benchmark results\n\n" +
	"`bench/report` writes this page. [Performance](performance.md) has the summary, and says how to read the tables.\n"

func writeTables(suites []*suite) string {
	var b strings.Builder
	b.WriteString(preface)
	machines := map[string]bool{}
	for _, s := range suites {
		if s.machine != "" {
			machines[s.machine] = true
		}
	}
	fmt.Fprintf(&b, "\nMeasured with %s on %s/%s: %s.\n", runtime.Version(), runtime.GOOS, runtime.GOARCH,
		strings.Join(slices.Sorted(maps.Keys(machines)), "; "))
	for _, s := range suites {
		fmt.Fprintf(&b, "\n## %s\n", s.dir)
		if s.kept != "" {
			b.WriteString(s.kept)
			continue
		}
		for _, bench := range s.benchmarks {
			fmt.Fprintf(&b, "\n### %s\n\n%s\n", bench.name, bench.method)
			writeTable(&b, bench)
		}
	}
	return b.String()
}

// sectionOf returns what writeTables put under the heading of dir, if anything.
func sectionOf(tables, dir string) string {
	_, rest, _ := strings.Cut(tables, "\n## "+dir+"\n")
	section, _, _ := strings.Cut(rest, "\n## ")
	return section
}

// A table is the speed-ups of one benchmark, as the page of results shows them.
type table struct {
	dir, name string
	rows      []row
}

type row struct {
	name    string // of the case
	speedup float64
}

var comparedRow = regexp.MustCompile(`(?m)^\| ([^|]*) \|.*\*\*([\d.]+)×\*\* \|$`)

// readSpeedups returns the tables that have a peer. It reads the page rather
// than the suites, so that it also sees the figures that were kept.
func readSpeedups(page string) []table {
	var tables []table
	for _, section := range strings.Split(page, "\n## ")[1:] {
		dir, _, _ := strings.Cut(section, "\n")
		for _, text := range strings.Split(section, "\n### ")[1:] {
			name, _, _ := strings.Cut(text, "\n")
			t := table{dir: dir, name: name}
			for _, match := range comparedRow.FindAllStringSubmatch(text, -1) {
				speedup, _ := strconv.ParseFloat(match[2], 64) // as times wrote it
				t.rows = append(t.rows, row{match[1], speedup})
			}
			if len(t.rows) > 0 {
				tables = append(tables, t)
			}
		}
	}
	return tables
}

func writeTable(b *strings.Builder, bench *benchmark) {
	if len(bench.cases) == 0 {
		b.WriteString("Skipped in this run.\n")
		return
	}
	var columns []string
	for _, c := range bench.cases {
		for _, r := range c.results {
			if !slices.Contains(columns, r.implementation) {
				columns = append(columns, r.implementation)
			}
		}
	}
	compared := slices.ContainsFunc(bench.cases, func(c *comparison) bool { return c.speedup() > 0 })
	header := append([]string{""}, columns...)
	if compared {
		header = append(header, "speed-up")
	}
	fmt.Fprintf(b, "| %s |\n|%s\n", strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, c := range bench.cases {
		row := make([]string, len(header))
		row[0] = c.name
		for _, r := range c.results {
			row[1+slices.Index(columns, r.implementation)] = cell(r)
		}
		if speedup := c.speedup(); speedup > 0 {
			row[len(row)-1] = "**" + times(speedup) + "**"
		}
		fmt.Fprintf(b, "| %s |\n", strings.Join(row, " | "))
	}
}

// cell gives the time per op, and under it whatever else was reported.
func cell(r *result) string {
	var figures []string
	if t := r.median("ns/op"); t > 0 {
		figures = append(figures, duration(t))
	}
	for _, unit := range slices.Sorted(maps.Keys(r.samples)) {
		value := r.median(unit)
		switch name, isTime := strings.CutSuffix(unit, "-ns"); {
		case unit == "ns/op", unit == "B/op", unit == "allocs/op" && value == 0:
		case isTime:
			figures = append(figures, duration(value)+" "+name)
		default:
			figures = append(figures, rounded(value, 3)+" "+unit)
		}
	}
	return strings.Join(figures, "<br>")
}

func duration(ns float64) string {
	units := []string{"ns", "µs", "ms", "s"}
	for ; ns >= 999.5 && len(units) > 1; ns /= 1000 {
		units = units[1:]
	}
	return rounded(ns, 3) + " " + units[0]
}

func times(ratio float64) string { return rounded(ratio, 2) + "×" }

// rounded keeps that many significant digits, and every digit before the point.
func rounded(value float64, digits int) string {
	if text := strconv.FormatFloat(value, 'g', digits, 64); !strings.Contains(text, "e+") {
		return text
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}
