package main

import (
	"fmt"
	"html"
	"math"
	"path"
	"strings"
)

// The chart has a row for each benchmark with a peer, and in it a dot for each
// case, on a logarithmic scale.
const (
	labelWidth, plotWidth = 290, 450
	rowHeight, margin     = 18, 44
	least, most           = 0.25, 64.0
)

func drawChart(tables []table) string {
	x := func(speedup float64) float64 {
		return labelWidth + plotWidth*math.Log(min(max(speedup, least), most)/least)/math.Log(most/least)
	}
	var rows strings.Builder
	y := margin
	for _, t := range tables {
		fmt.Fprintf(&rows, `<path d="M%d %dh%d" stroke="#eee"/><text x="%d" y="%d" text-anchor="end">%s: %s</text>`+"\n",
			labelWidth, y+rowHeight/2, plotWidth, labelWidth-12, y+13, path.Base(t.dir), t.name)
		for _, r := range t.rows {
			colour := "#0b7285"
			if r.speedup < 1 {
				colour = "#d9480f"
			}
			fmt.Fprintf(&rows, `<circle cx="%.0f" cy="%d" r="4.5" fill="%s" opacity=".7"><title>%s</title></circle>`+"\n",
				x(r.speedup), y+rowHeight/2, colour, html.EscapeString(r.name+" "+times(r.speedup)))
		}
		y += rowHeight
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
