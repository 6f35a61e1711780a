package treesem

import (
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// A machineStack is the [stabilize.Machine] that a node runs: the semaphore and the
// watch for a second root, over the same links.
type machineStack struct {
	leased *stabilize.Leased
	roots  *rootMonitor
	after  func() // follows every event that can answer a caller
}

func (s machineStack) Connect(port int) {
	s.leased.Connect(port)
	s.roots.ports[port] = struct{}{}
}

func (s machineStack) Disconnect(port int) {
	s.leased.Disconnect(port)
	delete(s.roots.ports, port)
	s.after()
}

func (s machineStack) Receive(port int, m message) {
	if m.Heartbeat.Root != 0 {
		s.roots.receive(port, m.Heartbeat)
	} else {
		s.leased.Receive(port, m.Packet)
		s.after()
	}
}

func (s machineStack) Advance(elapsed time.Duration) {
	s.leased.Advance(elapsed)
	s.roots.advance(elapsed)
	s.after()
}
