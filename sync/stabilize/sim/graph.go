package sim

import "slices"

// Graph lists each node's neighbours: port p of node i leads to g[i][p]. Every
// link appears at both of its ends. Where there is a root, it is node 0.
type Graph [][]int

// NewGraph returns n nodes joined by links, which take ports in the order given.
func NewGraph(n int, links ...[2]int) Graph {
	g := make(Graph, n)
	for _, l := range links {
		g.link(l[0], l[1])
	}
	return g
}

// Complete returns n nodes that are all linked to each other.
func Complete(n int) Graph {
	g := NewGraph(n)
	for a := range n {
		for b := range a {
			g.link(a, b)
		}
	}
	return g
}

// RandomGraph returns a tree of n nodes, in which port 0 leads to the parent,
// with up to extra more links.
func RandomGraph(seed uint64, n, extra int) Graph {
	g, rng := NewGraph(n), newRand(seed, graphStream)
	for node := 1; node < n; node++ {
		g.link(node, rng.IntN(node))
	}
	for range extra {
		g.link(rng.IntN(n), rng.IntN(n))
	}
	return g
}

func (g Graph) link(a, b int) {
	if a != b && !slices.Contains(g[a], b) {
		g[a], g[b] = append(g[a], b), append(g[b], a)
	}
}
