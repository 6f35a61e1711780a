package treesem

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// rootID names one life of a root. It is the time of its boot, so the lower of
// two is the older. Clocks that disagree change only which one that is.
type rootID uint64

// olderThan is false if either is not a root.
func (id rootID) olderThan(other rootID) bool { return id != 0 && id < other }

// A heartbeat is flooded through the network to show that a root is alive.
type heartbeat struct {
	Root   rootID
	Serial uint64
	Ousts  rootID // a younger root that this one has just heard of
}

// A rootMonitor finds out when a network has two roots, and retires the younger.
//
// A root that restarts may still get delayed heartbeats that it sent before, under
// an older ID. So a heartbeat of an older root proves nothing. A root retires only
// when an older one's heartbeat names it, which none from before its start can.
type rootMonitor struct {
	self   rootID // 0 unless this node is a root
	ttl    time.Duration
	send   stabilize.Send[message]
	retire func()

	ports         map[int]struct{}
	heard         map[rootID]lastHeartbeat
	ousted        [4]rootID // the latest first, to be told in the handshake if they connect again
	now           time.Duration
	nextHeartbeat time.Duration
	serial        uint64
}

type lastHeartbeat struct {
	serial uint64
	at     time.Duration
}

func newRootMonitor(cfg Config, send stabilize.Send[message], retire func()) rootMonitor {
	r := rootMonitor{ttl: cfg.TTL, send: send, retire: retire, ports: map[int]struct{}{}, heard: map[rootID]lastHeartbeat{}}
	if cfg.Root {
		r.self = rootID(time.Now().UnixNano()) + rand.N[rootID](1000) // some clocks are coarse
	}
	return r
}

func (r *rootMonitor) advance(elapsed time.Duration) {
	if r.now += elapsed; r.now < r.nextHeartbeat {
		return
	}
	r.nextHeartbeat = r.now + r.ttl/4
	maps.DeleteFunc(r.heard, func(_ rootID, n lastHeartbeat) bool { return r.now-n.at > 4*r.ttl })
	if r.self != 0 {
		r.flood(stabilize.NoPort, r.heartbeat(0))
	}
}

// heartbeat returns this node's next heartbeat.
func (r *rootMonitor) heartbeat(ousts rootID) heartbeat {
	r.serial++
	return heartbeat{r.self, r.serial, ousts}
}

func (r *rootMonitor) receive(port int, p heartbeat) {
	if p.Root == r.self || p.Serial <= r.heard[p.Root].serial {
		return
	}
	r.heard[p.Root] = lastHeartbeat{p.Serial, r.now}
	r.flood(port, p)
	switch {
	case r.self.olderThan(p.Root):
		r.flood(stabilize.NoPort, r.heartbeat(p.Root))
	case p.Ousts == 0:
	case p.Ousts == r.self:
		r.retire()
	case !slices.Contains(r.ousted[:], p.Ousts):
		copy(r.ousted[1:], r.ousted[:])
		r.ousted[0] = p.Ousts
	}
}

func (r *rootMonitor) flood(from int, p heartbeat) {
	for port := range r.ports {
		if port != from {
			r.send(port, message{Heartbeat: p})
		}
	}
}

// oldest returns the oldest root of which there is fresh news, or 0.
func (r *rootMonitor) oldest() (oldest rootID) {
	for id, n := range r.heard {
		if r.now-n.at <= r.ttl/2 && (oldest == 0 || id < oldest) {
			oldest = id
		}
	}
	return oldest
}
