package stabilize

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// NoPort stands where there is no port to name.
const NoPort = -1

// Beat is what a node of a [Tree] keeps telling each neighbour.
type Beat struct {
	Distance int32
	Parent   bool // "you are my parent"
}

// TreeConfig describes one node of a [Tree].
type TreeConfig struct {
	Root bool // true at exactly one node
	// MaxNodes bounds the size of the network, and is the same at every node.
	// As a distance, it means that the root is out of reach.
	MaxNodes int
	Period   time.Duration // between beats
}

// Neighbor is the last beat heard on a port.
type Neighbor struct {
	Port int
	Beat
}

// TreeState is all that a [Tree] remembers.
type TreeState struct {
	Distance  int           // from the root
	Parent    int           // a port, or NoPort at the root and out of its reach
	Neighbors []Neighbor    // in port order
	Timer     time.Duration // since the last periodic beat
}

// Tree is one node of a breadth-first spanning tree, after Huang and Chen. Its
// parent is the lowest port among those nearest to the root.
type Tree struct {
	State TreeState
	cfg   TreeConfig
	send  Send[Beat]

	// Leased sets these.
	minDistance int  // the least that the node claims, however near it is
	left        bool // the node says that it is out of reach, so that it is nobody's parent or child
}

// NewTree returns a node with no links.
func NewTree(cfg TreeConfig, send Send[Beat]) *Tree {
	must(cfg.MaxNodes > 0 && cfg.MaxNodes <= math.MaxInt32, "MaxNodes must be positive, and fit in 32 bits")
	must(cfg.Period > 0, "Period must be positive")
	t := &Tree{cfg: cfg, send: send}
	t.update(false)
	return t
}

// Connect implements [Machine].
func (t *Tree) Connect(port int) {
	if i, known := t.find(port); !known {
		unheard := Neighbor{port, Beat{Distance: int32(t.cfg.MaxNodes)}}
		t.State.Neighbors = slices.Insert(t.State.Neighbors, i, unheard)
	}
	t.send(port, t.beat(port))
}

// Disconnect implements [Machine].
func (t *Tree) Disconnect(port int) {
	if i, known := t.find(port); known {
		t.State.Neighbors = slices.Delete(t.State.Neighbors, i, i+1)
		t.update(false)
	}
}

// Receive implements [Machine].
func (t *Tree) Receive(port int, b Beat) {
	if i, known := t.find(port); known && b.Distance >= 0 {
		t.State.Neighbors[i].Beat = b
		t.update(false)
	}
}

// Advance implements [Machine].
func (t *Tree) Advance(elapsed time.Duration) {
	if due(&t.State.Timer, elapsed, t.cfg.Period) {
		t.update(true)
	}
}

// update works out the distance and parent afresh, since the stored ones may
// be corrupt. It tells the neighbours if either changed, or if asked to.
func (t *Tree) update(announce bool) {
	s := &t.State
	distance, parent := t.cfg.MaxNodes, NoPort
	if t.cfg.Root {
		distance = 0
	}
	for _, n := range s.Neighbors {
		if int(n.Distance) < distance-1 {
			distance, parent = int(n.Distance)+1, n.Port
		}
	}
	if parent != NoPort {
		distance = max(distance, t.minDistance)
	}
	if t.left {
		distance, parent = t.cfg.MaxNodes, NoPort
	}
	if announce || distance != s.Distance || parent != s.Parent {
		s.Distance, s.Parent = distance, parent
		for _, n := range s.Neighbors {
			t.send(n.Port, t.beat(n.Port))
		}
	}
}

func (t *Tree) beat(port int) Beat {
	return Beat{Distance: int32(t.State.Distance), Parent: port == t.State.Parent}
}

func (t *Tree) find(port int) (int, bool) {
	return slices.BinarySearchFunc(t.State.Neighbors, port, func(n Neighbor, port int) int {
		return cmp.Compare(n.Port, port)
	})
}

// wiring lists the ports that belong to the spanning tree: the parent, then
// the children in port order. An Exclusion knows each by its index here.
type wiring []int

// follow brings w up to date with t, and reports whether that changed it. Any
// extra ports come last.
func (w *wiring) follow(t *Tree, extra ...int) bool {
	ports := make([]int, 0, 16)
	if t.State.Parent != NoPort {
		ports = append(ports, t.State.Parent)
	}
	if t.cfg.Root || len(ports) > 0 {
		for _, n := range t.State.Neighbors {
			if n.Parent && n.Port != t.State.Parent {
				ports = append(ports, n.Port)
			}
		}
	}
	ports = append(ports, extra...)
	if slices.Equal(ports, *w) {
		return false
	}
	*w = append((*w)[:0], ports...)
	return true
}
