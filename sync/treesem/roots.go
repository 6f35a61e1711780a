package treesem

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// layers runs the semaphore and the watch for a second root over the same links.
type layers struct {
	leased *stabilize.Leased
	roots  *roots
	after  func() // follows every event that can answer a caller
}

func (l layers) Connect(port int) {
	l.leased.Connect(port)
	l.roots.ports[port] = struct{}{}
}

func (l layers) Disconnect(port int) {
	l.leased.Disconnect(port)
	delete(l.roots.ports, port)
	l.after()
}

func (l layers) Receive(port int, m message) {
	if m.Pulse.Root != 0 {
		l.roots.receive(port, m.Pulse)
	} else {
		l.leased.Receive(port, m.Packet)
		l.after()
	}
}

func (l layers) Advance(elapsed time.Duration) {
	l.leased.Advance(elapsed)
	l.roots.advance(elapsed)
	l.after()
}

// rootID names one life of a root. It is the time of its boot, so the lower of
// two is the older. Clocks that disagree change only which one that is.
type rootID uint64

// olderThan is false if either is not a root.
func (id rootID) olderThan(other rootID) bool { return id != 0 && id < other }

// pulse is flooded through the network to show that a root is alive.
type pulse struct {
	Root   rootID
	Serial uint64
	Ousts  rootID // a younger root that this one has just heard of
}

// roots finds out when a network has two roots, and retires the younger.
//
// A root that restarts hears of its own former life, which is older too, for as
// long as links delay the news. So to hear of an older root proves nothing. A
// root retires when an older one names it, as a former life cannot.
type roots struct {
	self   rootID // 0 unless this node is a root
	ttl    time.Duration
	send   stabilize.Send[message]
	retire func()

	ports     map[int]struct{}
	heard     map[rootID]news
	ousted    [4]rootID // the latest first, to be told if they come to the door again
	now       time.Duration
	nextPulse time.Duration
	serial    uint64
}

type news struct {
	serial uint64
	at     time.Duration
}

func newRoots(cfg Config, send stabilize.Send[message], retire func()) roots {
	r := roots{ttl: cfg.TTL, send: send, retire: retire, ports: map[int]struct{}{}, heard: map[rootID]news{}}
	if cfg.Root {
		r.self = rootID(time.Now().UnixNano()) + rand.N[rootID](1000) // some clocks are coarse
	}
	return r
}

func (r *roots) advance(elapsed time.Duration) {
	if r.now += elapsed; r.now < r.nextPulse {
		return
	}
	r.nextPulse = r.now + r.ttl/4
	maps.DeleteFunc(r.heard, func(_ rootID, n news) bool { return r.now-n.at > 4*r.ttl })
	if r.self != 0 {
		r.flood(stabilize.NoPort, r.pulse(0))
	}
}

// pulse returns news of this node that nobody has heard yet.
func (r *roots) pulse(ousts rootID) pulse {
	r.serial++
	return pulse{r.self, r.serial, ousts}
}

func (r *roots) receive(port int, p pulse) {
	if p.Root == r.self || p.Serial <= r.heard[p.Root].serial {
		return
	}
	r.heard[p.Root] = news{p.Serial, r.now}
	r.flood(port, p)
	switch {
	case r.self.olderThan(p.Root):
		r.flood(stabilize.NoPort, r.pulse(p.Root))
	case p.Ousts == 0:
	case p.Ousts == r.self:
		r.retire()
	case !slices.Contains(r.ousted[:], p.Ousts):
		copy(r.ousted[1:], r.ousted[:])
		r.ousted[0] = p.Ousts
	}
}

func (r *roots) flood(from int, p pulse) {
	for port := range r.ports {
		if port != from {
			r.send(port, message{Pulse: p})
		}
	}
}

// oldest returns the oldest root of which there is fresh news, or 0.
func (r *roots) oldest() (oldest rootID) {
	for id, n := range r.heard {
		if r.now-n.at <= r.ttl/2 && (oldest == 0 || id < oldest) {
			oldest = id
		}
	}
	return oldest
}
