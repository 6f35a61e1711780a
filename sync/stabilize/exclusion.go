package stabilize

import (
	"math"
	"slices"
	"time"
)

// Kind says which of the tokens of an [Exclusion] a [Token] is.
type Kind uint8

// The kinds of token. A legitimate system has l resource tokens, one pusher
// and one priority token.
const (
	Resource   Kind = iota + 1 // stands for a unit
	Pusher                     // breaks deadlocks, by making waiting nodes let go
	Priority                   // prevents starvation, by exempting one node from the pusher
	Controller                 // counts the others, so that the root can repair them
)

// Token is the message of an [Exclusion].
type Token struct {
	Kind Kind
	// Units is how many resource tokens travel in this message or, for the
	// controller, how many it has found held.
	Units int32

	// The rest is for the controller alone.
	Priorities uint8  // priority tokens found held
	Lap        uint64 // tells this lap's controller from stale ones
	Reset      bool   // erase every token
	Void       bool   // sent again after a timeout, so its count is incomplete
}

// ExclusionConfig describes one node of an [Exclusion]. Only the root uses the
// fields from Timeout on.
type ExclusionConfig struct {
	Root  bool // true at exactly one node
	Units int  // l, the same at every node
	// Granted, if set, is called when a request is served, with the ID to
	// release it by. It returns the size of the node's next request, or 0.
	Granted func(id uint64) (next int)

	// Timeout is how long the root waits for the controller before it sends
	// another. It should be well above the time that a lap takes.
	Timeout time.Duration
	// FirstLap should be random, so that a root that restarts does not take a
	// controller of its former life for its own.
	FirstLap uint64
	// Laps is the modulus of lap numbers. Zero, which means 2^64, is right
	// outside experiments.
	Laps uint64
}

// Grant is a request that has been served and not yet released.
type Grant struct {
	ID    uint64
	Units int   // in use, even if a reset has since erased the tokens
	Held  []int // its tokens, counted by the port they arrived on
}

// Census is a count of tokens.
type Census struct{ Resources, Pushers, Priorities int }

// ExclusionState is all that an [Exclusion] remembers.
type ExclusionState struct {
	Need     int   // the size of the waiting request, or 0
	Held     []int // resource tokens gathered for it, counted by arrival port
	Priority int   // the port that the priority token arrived on, or NoPort
	Grants   []Grant

	Lap   uint64 // of the last controller seen
	NoLap bool   // none has been seen since boot; never set at the root
	Next  int    // the port that the controller was last sent on

	// The rest is for the root alone.
	Reset   bool          // this lap erases every token
	Void    bool          // this lap's count is not to be trusted
	Crossed Census        // tokens that have begun a new circuit during this lap
	Timer   time.Duration // since the controller was last sent
}

// Exclusion is one node of the k-out-of-l exclusion of Datta, Devismes, Horn
// and Larmore, on a tree whose shape is fixed.
//
// Its ports are 0..degree-1, and port 0 of every node but the root leads to
// its parent. A token that arrives on one port leaves on the next, so that all
// tokens walk the tree depth first, endlessly. A node serves a request by
// keeping resource tokens as they pass. It has one request waiting at most,
// but may make another before it has released the last.
//
// More than l units can be in use until the system has stabilized. See
// [Leased] for a machine that rules this out after crashes.
type Exclusion struct {
	State  ExclusionState
	cfg    ExclusionConfig
	send   Send[Token]
	degree int
	lastID uint64

	// Hooks, which Leased replaces.
	onCensus  func(Census)        // acts on the count of a lap that is not void
	onErase   func()              // follows the erasure of this node's tokens
	beforeLap func()              // precedes the start of a lap at the root
	isVacant  func(port int) bool // whether the controller is to skip a child's port
}

// NewExclusion returns a node that has degree ports and holds nothing. The
// root creates the tokens once a lap has shown that they are missing.
func NewExclusion(cfg ExclusionConfig, degree int, send Send[Token]) *Exclusion {
	must(cfg.Units > 0 && cfg.Units < math.MaxInt32/2, "Units must be positive, and fit in 30 bits")
	must(cfg.Timeout > 0 || !cfg.Root, "the root's Timeout must be positive")
	must(degree >= 0, "degree must not be negative")
	x := &Exclusion{cfg: cfg, send: send, onErase: func() {}, beforeLap: func() {}, isVacant: func(int) bool { return false }}
	x.onCensus = x.repair
	x.State = ExclusionState{Priority: NoPort, Lap: cfg.FirstLap, Timer: cfg.Timeout}
	x.rewire(degree)
	return x
}

// Request asks for units. It panics unless there are 1 to Units of them and no
// other request is waiting.
func (x *Exclusion) Request(units int) {
	x.checkRequest(x.State.Need, units)
	x.State.Need = units
	x.finishEvent()
}

func (x *Exclusion) checkRequest(waiting, units int) {
	must(waiting == 0, "a request is already waiting")
	must(units > 0 && units <= x.cfg.Units, "a request must be for 1 to Units units")
}

// Cancel withdraws the waiting request, if there is one.
func (x *Exclusion) Cancel() {
	x.State.Need = 0
	x.passAll(x.State.Held)
	x.finishEvent()
}

// Release passes on the tokens of a grant. It ignores an unknown id.
func (x *Exclusion) Release(id uint64) {
	s := &x.State
	if i := slices.IndexFunc(s.Grants, func(g Grant) bool { return g.ID == id }); i >= 0 {
		x.passAll(s.Grants[i].Held)
		s.Grants = slices.Delete(s.Grants, i, i+1)
		x.finishEvent()
	}
}

// Connect implements [Machine]. It does nothing, as the tree is fixed.
func (x *Exclusion) Connect(int) {}

// Disconnect implements [Machine]. It does nothing, as the tree is fixed.
func (x *Exclusion) Disconnect(int) {}

// Receive implements [Machine].
func (x *Exclusion) Receive(port int, t Token) {
	if port < 0 || port >= x.degree {
		return
	}
	s := &x.State
	t.Units = int32(x.capUnits(int(t.Units)))
	switch {
	case t.Kind == Controller:
		x.receiveController(port, t)
	case x.cfg.Root && s.Reset:
		// A resetting root swallows every other token.
	case t.Kind == Resource:
		x.gather(port, int(t.Units))
	case t.Kind == Pusher:
		if x.holdsPartialRequest() {
			x.passAll(s.Held)
		}
		x.pass(port, t)
	case t.Kind == Priority && s.Priority == NoPort:
		s.Priority = port
	case t.Kind == Priority:
		x.pass(port, t)
	}
	x.finishEvent()
}

// Holding counts the tokens that are at rest in this node.
func (x *Exclusion) Holding() Census {
	c := Census{Resources: sum(x.State.Held)}
	for _, g := range x.State.Grants {
		c.Resources += sum(g.Held)
	}
	if x.State.Priority != NoPort {
		c.Priorities = 1
	}
	return c
}

// gather keeps as many of the arriving resource tokens as requests need.
func (x *Exclusion) gather(port, units int) {
	s := &x.State
	for units > 0 && s.Need > sum(s.Held) {
		kept := min(units, s.Need-sum(s.Held))
		s.Held[port] += kept
		units -= kept
		x.finishEvent()
	}
	x.passUnits(port, units)
}

// holdsPartialRequest reports whether this node has some tokens of a request, but not
// all, and lacks priority. The pusher takes those away.
func (x *Exclusion) holdsPartialRequest() bool {
	s := &x.State
	held := sum(s.Held)
	satisfied := s.Need > 0 && held >= s.Need
	return held > 0 && !satisfied && s.Priority == NoPort
}

// finishEvent ends every event: it serves a request that has its tokens, and lets
// the priority token go unless a request is still waiting.
func (x *Exclusion) finishEvent() {
	s := &x.State
	served := s.Need > 0 && sum(s.Held) >= s.Need
	if served {
		x.lastID++
		s.Grants = append(s.Grants, Grant{ID: x.lastID, Units: s.Need, Held: s.Held})
		s.Need, s.Held = 0, make([]int, len(s.Held))
	}
	if s.Need == 0 && s.Priority != NoPort {
		x.pass(s.Priority, Token{Kind: Priority})
		s.Priority = NoPort
	}
	if served && x.cfg.Granted != nil {
		if next := x.cfg.Granted(x.lastID); next != 0 {
			x.Request(next)
		}
	}
}

// pass sends on a token that arrived on port. The root counts each one that
// begins a new circuit, because the controller will not meet it in this lap.
func (x *Exclusion) pass(port int, t Token) {
	if x.degree == 0 {
		return
	}
	next := (port + 1) % x.degree
	if x.cfg.Root && next == 0 {
		switch c := &x.State.Crossed; t.Kind {
		case Resource:
			c.Resources = x.capUnits(c.Resources + int(t.Units))
		case Pusher:
			c.Pushers = min(c.Pushers+1, 2)
		case Priority:
			c.Priorities = min(c.Priorities+1, 2)
		}
	}
	x.send(next, t)
}

func (x *Exclusion) passUnits(port, units int) {
	if units > 0 {
		x.pass(port, Token{Kind: Resource, Units: int32(units)})
	}
}

func (x *Exclusion) passAll(held []int) {
	for port, units := range held {
		x.passUnits(port, units)
	}
	clear(held)
}

// capUnits saturates a count of resource tokens at "too many".
func (x *Exclusion) capUnits(n int) int { return min(max(n, 0), x.cfg.Units+1) }

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
