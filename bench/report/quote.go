package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var quote = regexp.MustCompile(`\[[\d.–]+×\](\([\w/]*benchmarks\.md#(\w+)(?: "([^"]*)")?\))`)

// requote updates the figures that text quotes. A quote is a link to a table of
// results, such as [2–3×](benchmarks.md#lock "idle"), and shows the range of the
// table's speed-ups. Its title, if it has one, is a regexp that selects the cases.
func requote(text string, tables []table) (string, error) {
	var failures []error
	text = quote.ReplaceAllStringFunc(text, func(link string) string {
		match := quote.FindStringSubmatch(link)
		figure, err := speedupRange(tables, match[2], match[3])
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", link, err))
		}
		return "[" + figure + "]" + match[1]
	})
	return text, errors.Join(failures...)
}

func speedupRange(tables []table, anchor, cases string) (string, error) {
	selected, err := regexp.Compile(cases)
	if err != nil {
		return "", err
	}
	var speedups []float64
	if i := slices.IndexFunc(tables, func(t table) bool { return strings.ToLower(t.name) == anchor }); i >= 0 {
		for _, r := range tables[i].rows {
			if selected.MatchString(r.name) {
				speedups = append(speedups, r.speedup)
			}
		}
	}
	if len(speedups) == 0 {
		return "", errors.New("there is no such result")
	}
	low, high := slices.Min(speedups), slices.Max(speedups)
	if low == high {
		return times(low), nil
	}
	return rounded(low, 2) + "–" + times(high), nil
}
