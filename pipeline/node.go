package pipeline

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
)

// A node is what is known of a stage before it runs, without its types.
type node struct {
	id      *node  // the same for the copies that Named, Observe and Until make
	kind    string // the operator
	name    string
	fn      uintptr // the user's function, for the default name
	inputs  []*node
	depth   int // greater than that of any stage upstream
	workers int
	stops   []<-chan struct{} // of each Until applied to this copy
	monitor *Monitor

	queued   bool // a queue, not a plain call, brings the stage its input
	inMemory bool // the stage's items are a slice
	onDemand bool // the stage neither reads ahead nor waits for input
	cuts     bool // the stage can stop reading before its input ends

	// These hold for a node if they do for any node upstream of it.
	tracked bool // items may carry receipts
	joins   bool // some stage has several inputs, so one stream may have several readers
	hasCuts bool // some stage cuts

	stopsUpstream []<-chan struct{} // of every Until that is applied to an earlier stage
	readAhead     readAhead
	leaseSource   *node // the id of the stage whose leased items come here, or in which those of several meet

	within *port // the innermost loop body or branch that the stage reads from
	port   *port // set if the stage is the start of a body or branch
	feeds  *port // set if the stage is the end of a loop: where its items go back to
}

// declare returns the node of a stage that reads inputs.
func declare(kind string, inputs ...*node) *node {
	n := &node{kind: kind, workers: 1}
	n.id = n
	outside := false
	for _, in := range inputs {
		n.addInput(in)
		if in.within == nil {
			outside = true
			continue
		}
		check(n.within == nil || n.within == in.within, kind, "streams of different loop bodies or branches")
		n.within = in.within
	}
	check(!outside || !n.inLoop(), kind, "a stream from outside cannot be used inside a loop")
	return n
}

func (n *node) addInput(in *node) {
	check(in != nil, n.kind, "zero Stream")
	n.inputs = append(n.inputs, in)
	n.depth = max(n.depth, in.depth+1)
	n.tracked = n.tracked || in.tracked
	n.joins = n.joins || in.joins || len(n.inputs) > 1
	n.hasCuts = n.hasCuts || in.hasCuts
	n.stopsUpstream = union(union(n.stopsUpstream, in.stopsUpstream), in.stops)
	if len(n.inputs) == 1 {
		n.readAhead = in.readAhead
	} else {
		n.readAhead.merge(in.readAhead)
	}
	n.inheritLeaseSource(in.leaseSource)
	if in.monitor != nil {
		n.monitor = in.monitor
	}
}

// withFunc notes the function that the stage calls, which must not be nil.
func withFunc[F any](n *node, f F) *node {
	n.fn = reflect.ValueOf(f).Pointer()
	check(n.fn != 0, n.kind, "nil function")
	return n
}

// refuseInLoop refuses a stage whose items a loop could not account for.
func (n *node) refuseInLoop() *node {
	check(!n.inLoop(), n.kind, "cannot be used inside a loop")
	return n
}

func (n *node) inLoop() bool { return n.within != nil && n.within.inLoop }

// markTracked marks a stage that issues receipts.
func (n *node) markTracked() *node {
	n.tracked = true
	return n.refuseInLoop()
}

// refuseTracked refuses receipts, for a stage that could not say what became of an item.
func (n *node) refuseTracked() *node {
	check(!n.tracked, n.kind, "cannot follow Track, Checkpoint, an Inbox or a durable queue, since it cannot say what became of an item; use Hold")
	return n
}

// markCutting marks a stage that can stop reading before its input ends. In a
// branch, it would leave every later item of the other branches unfinished.
func (n *node) markCutting() *node {
	n.refuseInLoop()
	check(n.within == nil || !n.within.node.tracked, n.kind, "cannot be used in a branch after Track, Checkpoint, an Inbox or a durable queue")
	n.cuts, n.hasCuts = true, true
	return n
}

func (n *node) clone(op string) *node {
	check(n != nil, op, "zero Stream")
	c := *n
	return &c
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

// check panics unless ok. It checks arguments where a stage is declared, so
// that the stack points at the mistake.
func check(ok bool, op, problem string) {
	if !ok {
		panic("pipeline: " + op + ": " + problem)
	}
}
