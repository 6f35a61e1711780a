package pipeline

// A Stream describes how to produce a sequence of T. It is immutable, and may
// be run any number of times, also concurrently. The zero Stream is not valid.
//
// If several stages of one run read the same Stream, it runs once and each of
// them gets every item, as with [Tee].
type Stream[T any] struct {
	node *node

	// run passes each item to emit, one call at a time, and returns when there
	// are no more or emit has failed. A failure normally aborts the run instead
	// of being returned. The exception is a deferredFailure, of this stage's
	// input, which must be passed on after the items that came before it.
	run func(st *stage, emit emitFunc[T]) error

	// runBulk does the same in chunks. It is nil if the stage has none to give.
	runBulk func(st *stage, emit bulkEmit[T]) error

	// runQueued, if not nil, is used instead of runBulk when emit only writes to a
	// queue. While such an emit has room, it neither waits nor runs a user's function,
	// so an Inbox lets its callers use it directly.
	runQueued func(st *stage, emit bulkEmit[T]) error

	slice []T // the items, if the stream is a FromSlice
}

// An emitFunc takes over an item and its receipt. It fails once no more items
// are wanted, which says nothing of what became of this one.
type emitFunc[T any] = func(T, Receipt) error

func newStream[T any](n *node, run func(st *stage, emit emitFunc[T]) error) Stream[T] {
	return Stream[T]{node: n, run: run}
}

// open runs the stream within sc, and returns its deferred failure if it has one.
func (s Stream[T]) open(sc *scope, emit emitFunc[T]) error {
	if sh := sc.shareOf(s.node); sh != nil {
		return s.readShared(sc, sh, eachItem(emit, unlimited))
	}
	st := sc.begin(s.node)
	return st.deferred.or(s.run(st, counted(st.meter, audited(st, emit))))
}

// openBulk is open for a reader that takes chunks, such as a queue.
func (s Stream[T]) openBulk(sc *scope, emit bulkEmit[T]) error {
	if sh := sc.shareOf(s.node); sh != nil {
		return s.readShared(sc, sh, emit)
	}
	return s.produce(sc, emit)
}

// produce runs the stream in chunks, without asking whether it is shared.
func (s Stream[T]) produce(sc *scope, emit bulkEmit[T]) error {
	st := sc.begin(s.node)
	emit = auditedBulk(st, emit)
	if s.runBulk == nil {
		return st.deferred.or(s.run(st, counted(st.meter, chunksOfOne(emit))))
	}
	return st.deferred.or(s.runBulk(st, countedBulk(st.meter, emit)))
}

// Named gives the stream's last stage the name that errors, snapshots,
// diagrams and profiles show. The default is the operator's name followed by
// its function's, as in "Map(main.retrieve)".
func (s Stream[T]) Named(name string) Stream[T] {
	check(name != "", "Named", "empty name")
	s.node = s.node.clone("Named")
	s.node.name = name
	return s
}
