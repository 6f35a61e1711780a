package main

import (
	"fmt"
	"html"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// The chart has a row for each benchmark with a peer, and in it a dot for each
// case, on a logarithmic scale.
const (
	labelWidth, plotWidth = 290, 450
	rowHeight, margin     = 18, 44
	least, most           = 0.25, 64.0
)

// comparedRow matches a row of a table, for its case and its speed-up.
var comparedRow = regexp.MustCompile(`(?m)^\| ([^|]*) \|.*\*\*([\d.]+)×\*\* \|$`)

// drawChart reads the tables, so that it also shows the figures that were kept.
func drawChart(tables string) string {
	x := func(speedup float64) float64 {
		return labelWidth + plotWidth*math.Log(min(max(speedup, least), most)/least)/math.Log(most/least)
	}
	var rows strings.Builder
	y := margin
	for _, section := range strings.Split(tables, "\n## ")[1:] {
		dir, _, _ := strings.Cut(section, "\n")
		for _, table := range strings.Split(section, "\n### ")[1:] {
			var dots strings.Builder
			for _, row := range comparedRow.FindAllStringSubmatch(table, -1) {
				speedup, _ := strconv.ParseFloat(row[2], 64)
				colour := "#0b7285"
				if speedup < 1 {
					colour = "#d9480f"
				}
				fmt.Fprintf(&dots, `<circle cx="%.0f" cy="%d" r="4.5" fill="%s" opacity=".7"><title>%s</title></circle>`+"\n",
					x(speedup), y+rowHeight/2, colour, html.EscapeString(row[1]+" "+times(speedup)))
			}
			if name, _, _ := strings.Cut(table, "\n"); dots.Len() > 0 {
				fmt.Fprintf(&rows, `<path d="M%d %dh%d" stroke="#eee"/><text x="%d" y="%d" text-anchor="end">%s: %s</text>`+"\n%s",
					labelWidth, y+rowHeight/2, plotWidth, labelWidth-12, y+13, path.Base(dir), name, &dots)
				y += rowHeight
			}
		}
	}

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">`+"\n",
		labelWidth+plotWidth+margin, y+margin/2)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="#fff"/><text x="%d" y="16" font-weight="bold">Speed-up over the fastest peer, a dot for each case</text>`+"\n", labelWidth)
	for speedup := least; speedup <= most; speedup *= 2 {
		colour := "#ddd"
		if speedup == 1 {
			colour = "#222"
		}
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="%s"/><text x="%.0[1]f" y="%[5]d" text-anchor="middle">%[6]s</text>`+"\n",
			x(speedup), margin, y, colour, margin-8, times(speedup))
	}
	return svg.String() + rows.String() + "</svg>\n"
}
