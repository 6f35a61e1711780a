package pipeline

// A port is where a loop's body or a fork's branch begins. The user builds
// stages on it when the loop or fork is declared, and each run binds it to a
// source of items.
type port struct {
	node   *node
	inLoop bool
	reads  int               // how many times a run opens the port
	stops  []<-chan struct{} // of each Until built on the port
}

// A binding says what feeds a port in one run.
type binding struct {
	port  *port
	feed  any // a feed[T] for the port's T
	outer *binding
}

func bind[T any](sc *scope, p *port, f feed[T]) *scope {
	inner := *sc
	inner.binding = &binding{p, f, sc.binding}
	return &inner
}

// build calls the user's body with a new port, for which n stands in the graph.
func build[A, B any](op string, n *node, inLoop bool, body func(Stream[A]) Stream[B]) (*port, Stream[B]) {
	insist(body != nil, op, "nil function")
	p := &port{node: n, inLoop: inLoop}
	n.port, n.within, n.reads = p, p, 1
	out := body(pouring(n, func(st *stage, to inlet[A]) {
		b := st.binding
		for b.port != p {
			b = b.outer
		}
		b.feed.(feed[A])(st, to)
	}))
	insist(out.node != nil && out.node.within == p, op, "the result must be built on the stream that was passed in")
	p.reads = out.node.reads
	return p, out
}

// enclose finishes the declaration of a loop or fork, whose last stage is s and
// whose input, if any, is the stage from.
func enclose[T any](s Stream[T], from *node) Stream[T] {
	s.node.within, s.node.reads = nil, 0
	if from != nil {
		s.node.within, s.node.reads = from.within, from.reads
	}
	return s
}

// untilAny applies to what feeds a port the stops that were built on the port.
func untilAny[T any](s Stream[T], stops []<-chan struct{}) Stream[T] {
	for _, stop := range stops {
		s = Until(s, stop)
	}
	return s
}
