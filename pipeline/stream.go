package pipeline

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
)

// A Stream describes how to produce a sequence of T. It is immutable, and may
// be run any number of times, also concurrently. The zero Stream is not valid.
type Stream[T any] struct {
	node *node

	// run passes each item to emit, always on the goroutine that called run,
	// and returns when there are no more or emit has failed. Failure is not
	// returned but recorded in the run: emit fails, and run gives up, only once
	// the stage's context has ended.
	run func(st *stage, emit func(T) error)

	feed feed[T] // does the same in bulk; may be nil
}

func newStream[T any](n *node, run func(st *stage, emit func(T) error)) Stream[T] {
	return Stream[T]{node: n, run: run}
}

// open runs the stream within sc.
func (s Stream[T]) open(sc *scope, emit func(T) error) {
	st := sc.stage(s.node)
	s.run(st, counted(st.meter, emit))
}

// Named gives the stream's last stage the name that errors, snapshots,
// diagrams and profiles show. The default is the operator's name followed by
// its function's, as in "Map(main.retrieve)".
func (s Stream[T]) Named(name string) Stream[T] {
	insist(name != "", "Named", "empty name")
	s.node = s.node.clone("Named")
	s.node.name = name
	return s
}

// A node is what is known of a stage before it runs, without its types.
type node struct {
	kind    string // the operator
	name    string
	fn      uintptr // the user's function, for the default name
	inputs  []*node
	depth   int // greater than that of any stage upstream
	workers int
	queued  bool // a queue, not a plain call, brings the stage its input
	listed  bool // the stage's items are all in memory already
	monitor *Monitor

	within *port // the innermost loop body or branch that the stage reads from
	reads  int   // how many times running the stage opens that port
	port   *port // set if the stage is the start of a body or branch
	feeds  *port // set if the stage is the end of a loop: where its items go back to
}

// declare returns the node of a stage that reads inputs.
func declare(kind string, inputs ...*node) *node {
	n := &node{kind: kind, workers: 1}
	outside := false
	for _, in := range inputs {
		n.addInput(in)
		if in.within == nil {
			outside = true
			continue
		}
		insist(n.within == nil || n.within == in.within, kind, "streams of different loop bodies or branches")
		n.within = in.within
		n.reads += in.reads
	}
	insist(!outside || !n.inLoop(), kind, "a stream from outside cannot be used inside a loop")
	return n
}

func (n *node) addInput(in *node) {
	insist(in != nil, n.kind, "zero Stream")
	n.inputs = append(n.inputs, in)
	n.depth = max(n.depth, in.depth+1)
	if in.monitor != nil {
		n.monitor = in.monitor
	}
}

// calling notes the function that the stage calls, which must not be nil.
func calling[F any](n *node, f F) *node {
	n.fn = reflect.ValueOf(f).Pointer()
	insist(n.fn != 0, n.kind, "nil function")
	return n
}

// notInLoop refuses a stage whose items a loop could not account for.
func (n *node) notInLoop() *node {
	insist(!n.inLoop(), n.kind, "cannot be used inside a loop")
	return n
}

func (n *node) inLoop() bool { return n.within != nil && n.within.inLoop }

func (n *node) clone(op string) *node {
	insist(n != nil, op, "zero Stream")
	c := *n
	return &c
}

// identity is the same for a port and its renamed copies, because the loop or
// fork that feeds a port knows only the original.
func (n *node) identity() *node {
	if n.port != nil {
		return n.port.node
	}
	return n
}

func (n *node) label() string {
	switch {
	case n.name != "":
		return n.name
	case n.fn == 0:
		return n.kind
	}
	return fmt.Sprintf("%s(%s)", n.kind, path.Base(runtime.FuncForPC(n.fn).Name()))
}

// insist panics unless ok. It checks arguments where a stage is declared, so
// that the stack points at the mistake.
func insist(ok bool, op, problem string) {
	if !ok {
		panic("pipeline: " + op + ": " + problem)
	}
}
