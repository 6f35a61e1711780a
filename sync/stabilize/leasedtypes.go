package stabilize

import "time"

// LeasePacket is the message of a [Leased] node. With a token, Beat.Parent says
// that the token is on its way towards the root.
type LeasePacket struct {
	Packet
	Epoch  uint64 // of the token, or of the units in a notice
	Demand Demand // towards the root: what the sender's subtree is waiting for
	Notice Notice // only with a beat

	// With the controller, as in the root's [LeasedState].
	Floor uint64
	Rest  time.Duration
}

// LeasedConfig describes one node of a [Leased] network. All the nodes must
// agree on MaxNodes, ClientDistance, Units and TTL.
type LeasedConfig struct {
	Root     bool // true at exactly one node
	MaxNodes int  // bounds the size of the network
	// ClientDistance is the least distance from the root that a client claims:
	// see [Leased.SetClient]. It should exceed the depth of the tree.
	ClientDistance int
	// Units is how many the nodes share.
	Units int
	// TTL is the longest that a node may be paused, and also the longest that a
	// user may take to stop. A lap of the tree must take under a tenth of it.
	TTL time.Duration
	// FirstLap must be random, and fresh at every boot of the root.
	FirstLap uint64
	// Granted, if set, is called when a request is served, with the ID to release
	// the lease by. It returns the size of the node's next request, or 0.
	Granted func(id uint64) (next int)
	// Lost, if set, is called when a lease ends without having been released.
	// Its user then has TTL to stop, less any drift between clocks.
	Lost func(id uint64)
}

// Period is the time between beats, and between the laps of an idle system.
// Call Advance at least twice as often, and before every other event.
func (c LeasedConfig) Period() time.Duration { return min(c.TTL/8, 200*time.Millisecond) }

// Silence is how long a driver should wait before it gives up a link on which
// nothing arrives. It is just more than a pause can account for.
func (c LeasedConfig) Silence() time.Duration { return c.TTL + c.Period()*3/2 }

// Quarantine is how long the root waits before it replaces units that it cannot
// find: until their lease has lapsed, and its user has been paused and has stopped.
func (c LeasedConfig) Quarantine() time.Duration { return c.TTL*3/2 + c.timeToStop() }

// renewalLength is how long a renewal lasts. It outlasts a pause and the laps around it,
// and is short of 1.5×TTL by the time that Advance may take to come.
func (c LeasedConfig) renewalLength() time.Duration { return c.TTL*3/2 - c.Period()/2 }

// timeToStop is how long the units of a lease may be in use after it has ended.
func (c LeasedConfig) timeToStop() time.Duration { return 2 * c.TTL }

// LeasedState is what a [Leased] node remembers, beside its Tree and Exclusion.
type LeasedState struct {
	Epoch uint64        // the number of the epoch's first lap
	Floor uint64        // the last epoch whose first lap came home; a first lap adopts nothing older
	Rest  time.Duration // that the controller spent at the root before this lap, up to Period

	Ports   []int    // the tree's ports as of this lap; the Exclusion knows each by its index
	Demands []Demand // what each of them last reported

	Want    int  // the size of the waiting request, or 0
	Waited  int  // the laps in a row that have found it waiting, up to blockedAfter
	Hurried bool // laps are not to rest until it is served or blocked

	// For every node but the root.
	Lap       uint64        // of the last controller from the parent
	SinceLap  time.Duration // since it came, until that is too long ago to renew anything
	Valid     time.Duration // until this node's leases lapse
	Confirmed bool          // Valid was earned in this epoch, so new leases may start
	Told      Demand        // what the parent last heard
	Handover  int           // units that a root took with it when it left, for the next one to hear of

	// For the root.
	Shortfalls []Shortfall   // the units that this epoch lacks
	Wait       time.Duration // until the end of the quarantine that began when Floor ended
	Miscounted bool          // the last count was wrong
	Doubt      time.Duration // until a count that is still wrong is acted on
	Surplus    bool          // a first lap counted too much, and no count since has been right
	Pause      time.Duration // until the next idle lap
	Parked     []Token       // waiting at the gate, oldest first
}
