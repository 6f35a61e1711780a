package pipeline

import "slices"

// checkSharing refuses a stage with several inputs if the streams that they
// have in common could deadlock the run or leave its items unfinished.
func checkSharing(last *node) {
	if !last.hasCuts {
		return
	}
	g := graphOf(last)
	checkZips(last, g)
	for _, n := range g.nodes {
		if n.cuts && n.tracked && n.id != last.id {
			upstream := graphOf(n)
			check(!readsAround(last, n, upstream, map[*node]bool{}), last.kind,
				"one input reads a tracked stream through "+n.kind+" and another does not; "+
					"as in a branch of Tee, the items after the cut would never finish")
		}
	}
}

// readsAround reports whether n reads any tracked stage of upstream other than through cut.
func readsAround(n, cut *node, upstream graph, seen map[*node]bool) bool {
	if n.id == cut.id || !n.tracked || seen[n.id] {
		return false
	}
	seen[n.id] = true
	return upstream.has(n) || slices.ContainsFunc(n.inputs, func(in *node) bool { return readsAround(in, cut, upstream, seen) })
}

// checkZips looks for a possible deadlock. A Zip holds up either input while it
// waits for the other, and a shared stream holds up all its readers while one is
// held up. So a Zip makes all the stages upstream of it go at one pace, and must
// not wait for two inputs that go at one pace already.
func checkZips(last *node, g graph) {
	paces := make([]int, len(g.nodes)) // stages that go at one pace have the same number, other than zero
	for i, zip := range g.nodes {
		if zip.kind != "Zip" {
			continue
		}
		var sides [2]map[int]bool // the paces that occur upstream of each input
		for side, in := range zip.inputs {
			sides[side] = map[int]bool{}
			for _, n := range graphOf(in).nodes {
				if id := g.id(n); !n.inMemory {
					if paces[id] == 0 {
						paces[id] = id + 1
					}
					sides[side][paces[id]] = true
				}
			}
		}
		for id, pace := range paces {
			check(!sides[0][pace] || !sides[1][pace], last.kind,
				"the inputs of a Zip depend on the same stream, and one could wait for the other forever; "+
					"use Tee to give each item to several stages, or Map to make both halves of a pair")
			if sides[0][pace] || sides[1][pace] {
				paces[id] = i + 1
			}
		}
	}
}
