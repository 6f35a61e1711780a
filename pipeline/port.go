package pipeline

// A port is where a loop's body or a fork's branch begins. The user builds
// stages on it when the loop or fork is declared, and each run binds it to a
// source of items.
type port struct {
	node   *node
	inLoop bool
	stops  []<-chan struct{} // of each Until built on the port
}

// A binding says what feeds a port in one run.
type binding struct {
	port   *port
	source any // the runBulk of a Stream of the port's type
	outer  *binding
}

// bind returns a scope in which source feeds the port p.
func bind[T any](sc *scope, p *port, source func(*stage, bulkEmit[T]) error) *scope {
	inner := sc.child()
	inner.binding = &binding{p, source, sc.binding}
	return inner
}

// declareBody calls the user's body with a new port, for which n stands in the graph.
func declareBody[A, B any](op string, n *node, inLoop bool, body func(Stream[A]) Stream[B]) (*port, Stream[B]) {
	check(body != nil, op, "nil function")
	p := &port{node: n, inLoop: inLoop}
	n.port, n.within, n.queued = p, p, true
	out := body(bulkStream(n, func(st *stage, emit bulkEmit[A]) error {
		b := st.binding
		for b.port != p {
			b = b.outer
		}
		return b.source.(func(*stage, bulkEmit[A]) error)(st, emit)
	}))
	check(out.node != nil && out.node.within == p, op, "the result must be built on the stream that was passed in")
	return p, out
}

// leaveBody finishes the declaration of a loop or fork, whose last stage is s and
// whose input, if any, is the stage from.
func leaveBody[T any](s Stream[T], from *node) Stream[T] {
	s.node.within = nil
	if from != nil {
		s.node.within = from.within
	}
	return s
}

// untilEach applies to what feeds a port the stops that were built on the port.
func untilEach[T any](s Stream[T], stops []<-chan struct{}) Stream[T] {
	for _, stop := range stops {
		s = Until(s, stop)
	}
	return s
}

// A loopDecl is the declaration of any loop: a body between a queue, which feeds
// it, and a last stage, which feeds the queue.
type loopDecl[T, O any] struct {
	port *port
	body Stream[O]
	tail *node
}

// declareLoop declares a loop whose queue is the stage head.
func declareLoop[T, O any](kind string, head *node, body func(Stream[T]) Stream[O]) loopDecl[T, O] {
	p, out := declareBody(kind, head, true, body)
	tail := declare(kind, out.node)
	tail.feeds = p
	return loopDecl[T, O]{p, out, tail}
}

// head returns the stage of the queue, within a new activity.
func (d loopDecl[T, O]) head(sc *scope) *stage {
	inner := sc.child()
	inner.activity = &activity{outer: sc.activity}
	return inner.stage(d.port.node)
}
