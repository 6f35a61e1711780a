package pipeline

import (
	"fmt"
	"strings"
)

// A graph lists some stages and all that they read from, upstream first.
type graph struct {
	nodes []*node
	index map[*node]int // by id
}

func graphOf(last ...*node) graph {
	g := graph{index: map[*node]int{}}
	var visit func(*node)
	visit = func(n *node) {
		if _, seen := g.index[n.id]; seen {
			return
		}
		for _, in := range n.inputs {
			visit(in)
		}
		g.index[n.id] = len(g.nodes)
		g.nodes = append(g.nodes, n)
	}
	for _, n := range last {
		visit(n)
	}
	return g
}

func (g graph) id(n *node) int { return g.index[n.id] }

func (g graph) has(n *node) bool {
	_, ok := g.index[n.id]
	return ok
}

// Mermaid returns the stream's stages as a Mermaid flowchart. The way back of a
// loop is a dotted arrow.
func (s Stream[T]) Mermaid() string {
	check(s.node != nil, "Mermaid", "zero Stream")
	g := graphOf(s.node)
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for id, n := range g.nodes {
		label := mermaidEscaper.Replace(n.label())
		if n.workers > 1 {
			label += fmt.Sprintf(" ×%d", n.workers)
		}
		fmt.Fprintf(&b, "    s%d[\"%s\"]\n", id, label)
	}
	for id, n := range g.nodes {
		for _, in := range n.inputs {
			fmt.Fprintf(&b, "    s%d --> s%d\n", g.id(in), id)
		}
		if n.feeds != nil {
			fmt.Fprintf(&b, "    s%d -.-> s%d\n", id, g.id(n.feeds.node))
		}
	}
	return b.String()
}

// mermaidEscaper keeps a name from being read as Mermaid, Markdown or HTML.
var mermaidEscaper = strings.NewReplacer(
	"#", "#35;", `"`, "#34;", "&", "#38;", "<", "#60;", ">", "#62;", "`", "#96;", "%", "#37;", "\n", " ", "\r", " ")
