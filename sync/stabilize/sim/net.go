package sim

import (
	"iter"
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Tick is the time that passes at every node in one step of a [Net].
const Tick = time.Millisecond

// Net joins message-passing machines of type N by FIFO links. A message takes
// at least one step to arrive.
type Net[M any, N stabilize.Machine[M]] struct {
	base
	// Nodes holds the machines. A restart replaces one.
	Nodes []N
	// MaxDelay, unless zero, is the age in steps at which a message is
	// delivered whatever the scheduler says.
	MaxDelay int
	// Drift is, for each node, the time that its clock gains in a step.
	Drift []time.Duration

	graph   Graph
	boot    func(node int, send stabilize.Send[M]) N
	links   []link[M]
	first   []int // links[first[i]+p] leaves node i by port p
	crashed []bool
	pauses  []pause
	now     int
	faults  int // ever injected, so that observers can tell what is out of date
	busy    []int

	loss, duplication float64
	delivered         func(node int) // if set, follows every delivery
}

// Fallible is a [System] that is built on a [Net], whatever its types.
type Fallible interface {
	System
	SetNoise(loss, duplication float64)
	Crash(node int)
	Crashed(node int) bool
	Restart(node int)
}

// link is one direction of a link.
type link[M any] struct {
	from, to  int
	port      int // at to
	queue     []letter[M]
	up        bool // both ends know it as connected
	cut       bool
	heldUntil int
}

// pause is what a node has yet to learn of, until it wakes.
type pause struct {
	until   int // a step
	elapsed time.Duration
	changes []func() // to its links
}

type letter[M any] struct {
	message M
	sent    int
}

// NewNet boots a machine at every node of g, and connects them.
func NewNet[M any, N stabilize.Machine[M]](g Graph, o Options, boot func(node int, send stabilize.Send[M]) N) *Net[M, N] {
	n := &Net[M, N]{
		base: newBase(o), graph: g, boot: boot,
		Nodes: make([]N, len(g)), Drift: make([]time.Duration, len(g)), crashed: make([]bool, len(g)),
		pauses: make([]pause, len(g)),
	}
	for from, neighbors := range g {
		n.first = append(n.first, len(n.links))
		for _, to := range neighbors {
			n.links = append(n.links, link[M]{from: from, to: to, port: slices.Index(g[to], from)})
		}
	}
	for node := range g {
		n.start(node)
	}
	for node := range g {
		n.relink(node)
	}
	return n
}

// Size implements [System].
func (n *Net[M, N]) Size() int { return len(n.Nodes) }

// Now returns the number of steps so far.
func (n *Net[M, N]) Now() int { return n.now }

// Step delivers what the scheduler picks and what is overdue, then advances
// every clock by a Tick.
func (n *Net[M, N]) Step() {
	n.busy = n.busy[:0]
	for i := range n.links {
		if l := &n.links[i]; len(l.queue) > 0 && l.heldUntil <= n.now && !n.Paused(l.to) {
			n.busy = append(n.busy, i)
		}
	}
	n.now++
	for _, i := range n.opts.Scheduler.pick(n.rng, n.busy) {
		n.deliver(&n.links[i])
	}
	for i := 0; n.MaxDelay > 0 && i < len(n.links); i++ {
		l := &n.links[i]
		for len(l.queue) > 0 && l.heldUntil < n.now && n.pauses[l.to].until < n.now && n.now-l.queue[0].sent >= n.MaxDelay {
			n.deliver(l)
		}
	}
	for node, m := range n.Nodes {
		p := &n.pauses[node]
		if p.elapsed += Tick + n.Drift[node]; n.crashed[node] || n.Paused(node) {
			continue
		}
		m.Advance(p.elapsed)
		for _, change := range p.changes {
			change()
		}
		p.elapsed, p.changes = 0, nil
	}
}

// Pause stops a node for some steps, as a signal or a stalled host does. Its
// links stay up and keep its messages. When it wakes it is told the time first.
func (n *Net[M, N]) Pause(node, steps int) {
	n.faults++
	n.pauses[node].until = max(n.pauses[node].until, n.now+steps)
}

// Paused reports whether a node is paused.
func (n *Net[M, N]) Paused(node int) bool { return n.now < n.pauses[node].until }

// Deliver hands over the oldest message from one node to another, for a
// schedule that is scripted. It reports whether there was one.
func (n *Net[M, N]) Deliver(from, to int) bool {
	l := n.between(from, to)
	if len(l.queue) == 0 {
		return false
	}
	n.deliver(l)
	return true
}

// InFlight returns the messages on their way from one node to another, oldest first.
func (n *Net[M, N]) InFlight(from, to int) (messages []M) {
	for _, letter := range n.between(from, to).queue {
		messages = append(messages, letter.message)
	}
	return messages
}

// Fill replaces the messages on their way from one node to another.
func (n *Net[M, N]) Fill(from, to int, messages ...M) {
	n.faults++
	l := n.between(from, to)
	l.queue = nil
	for _, m := range messages {
		if l.up {
			l.queue = append(l.queue, letter[M]{m, n.now})
		}
	}
}

// SetNoise sets the chances that a message is lost, or else duplicated, when it is sent.
func (n *Net[M, N]) SetNoise(loss, duplication float64) { n.loss, n.duplication = loss, duplication }

// Crash stops a node. Its links go down, with what was on them.
func (n *Net[M, N]) Crash(node int) {
	n.crashed[node] = true
	n.relink(node)
}

// Crashed reports whether a node is down.
func (n *Net[M, N]) Crashed(node int) bool { return n.crashed[node] }

// Restart crashes a node if it is up, and boots it with no memory.
func (n *Net[M, N]) Restart(node int) {
	n.Crash(node)
	n.crashed[node] = false
	n.start(node)
	n.relink(node)
}

// Cut takes down the link between two nodes, with what was on it.
func (n *Net[M, N]) Cut(a, b int) { n.setCut(a, b, true) }

// Mend undoes Cut.
func (n *Net[M, N]) Mend(a, b int) { n.setCut(a, b, false) }

// Hold stops deliveries from one node to another for some steps, without
// telling either and without losing anything.
func (n *Net[M, N]) Hold(from, to, steps int) {
	n.faults++
	n.between(from, to).heldUntil = n.now + steps
}

func (n *Net[M, N]) setCut(a, b int, cut bool) {
	n.between(a, b).cut, n.between(b, a).cut = cut, cut
	n.relink(a)
}

func (n *Net[M, N]) start(node int) {
	n.pauses[node] = pause{}
	n.Nodes[node] = n.boot(node, func(port int, m M) {
		l, copies := &n.links[n.first[node]+port], 1
		if n.loss > 0 && n.rng.Float64() < n.loss {
			copies = 0
		} else if n.duplication > 0 && n.rng.Float64() < n.duplication {
			copies = 2
		}
		if copies != 1 {
			n.faults++
		}
		for ; l.up && copies > 0; copies-- {
			l.queue = append(l.queue, letter[M]{m, n.now})
		}
	})
}

// relink brings each of a node's links up or down, as crashes and cuts dictate.
func (n *Net[M, N]) relink(node int) {
	n.faults++
	for _, peer := range n.graph[node] {
		out, back := n.between(node, peer), n.between(peer, node)
		up := !out.cut && !n.crashed[node] && !n.crashed[peer]
		if up == out.up {
			continue
		}
		out.up, back.up, out.queue, back.queue = up, up, nil, nil
		for _, l := range []*link[M]{out, back} {
			tell := n.Nodes[l.to].Disconnect
			if up {
				tell = n.Nodes[l.to].Connect
			}
			switch p := &n.pauses[l.to]; {
			case n.crashed[l.to]:
			case n.Paused(l.to):
				p.changes = append(p.changes, func() { tell(l.port) })
			default:
				tell(l.port)
			}
		}
	}
}

func (n *Net[M, N]) deliver(l *link[M]) {
	m := l.queue[0].message
	l.queue = slices.Delete(l.queue, 0, 1)
	n.Nodes[l.to].Receive(l.port, m)
	if n.delivered != nil {
		n.delivered(l.to)
	}
}

func (n *Net[M, N]) between(from, to int) *link[M] {
	port := slices.Index(n.graph[from], to)
	if port < 0 {
		panic("sim: the nodes are not neighbours")
	}
	return &n.links[n.first[from]+port]
}

// litter fills the links into a node with arbitrary messages.
func (n *Net[M, N]) litter(node int, choose Choose, arbitrary func() M) {
	n.faults++
	for _, from := range n.graph[node] {
		messages := make([]M, choose(n.opts.Garbage+1))
		for i := range messages {
			messages[i] = arbitrary()
		}
		n.Fill(from, node, messages...)
	}
}

// messages yields everything in flight, with the link that it is on.
func (n *Net[M, N]) messages() iter.Seq2[*link[M], M] {
	return func(yield func(*link[M], M) bool) {
		for i := range n.links {
			for _, letter := range n.links[i].queue {
				if !yield(&n.links[i], letter.message) {
					return
				}
			}
		}
	}
}

// ticks converts steps to time.
func ticks(steps int) time.Duration { return time.Duration(steps) * Tick }

// timer returns an arbitrary whole number of ticks below limit.
func (c Choose) timer(limit time.Duration) time.Duration { return ticks(c(int(limit / Tick))) }
