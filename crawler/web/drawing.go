package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// nodeRadius is the size of a stage in the ring, in the units of its SVG.
const nodeRadius = 47

// A ring is the drawing of a loop, centred on the origin. It runs clockwise from the top.
type ring struct {
	ViewBox string
	Nodes   []node
}

type node struct {
	stage
	At  string // its centre, as "x y"
	Arc string // the path of the arrow to the next stage
}

func newRing(stages []stage) ring {
	// Each stage needs room for itself and an arrow.
	radius := max(128, float64(len(stages))*(2*nodeRadius+50)/(2*math.Pi))
	at := func(angle float64) string {
		return fmt.Sprintf("%.1f %.1f", radius*math.Sin(angle), -radius*math.Cos(angle))
	}
	half := radius + nodeRadius + 8
	r := ring{ViewBox: fmt.Sprintf("%.0f %.0f %.0f %.0f", -half, -half, 2*half, 2*half)}
	step, clearance := 2*math.Pi/float64(len(stages)), (nodeRadius+12)/radius
	for i, s := range stages {
		angle := float64(i) * step
		arc := fmt.Sprintf("M%s A%.1f %.1f 0 0 1 %s", at(angle+clearance), radius, radius, at(angle+step-clearance))
		r.Nodes = append(r.Nodes, node{s, at(angle), arc})
	}
	return r
}

// chart returns the points of a line that shows pages per second over samples,
// in a box 100 wide and 30 high. It returns "" if there is nothing to show.
func chart(samples []sample) string {
	var rates []float64
	for end := 2; end <= len(samples); end++ {
		rates = append(rates, pageRate(samples[:end]))
	}
	if len(rates) < 2 || slices.Max(rates) == 0 {
		return ""
	}
	samples = samples[1:]
	span, top := samples[len(samples)-1].at.Sub(samples[0].at), slices.Max(rates)
	var points strings.Builder
	for i, s := range samples {
		fmt.Fprintf(&points, "%.1f,%.1f ", 100*float64(s.at.Sub(samples[0].at))/float64(span), 29-27*rates[i]/top)
	}
	return points.String()
}
