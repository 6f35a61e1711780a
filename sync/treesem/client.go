package treesem

import (
	"net"
	"sync"
)

// A client is a node that nobody has dialed. Clients come and go, and one that
// lists several neighbours is often a short cut between them. If the tree took
// it, every join and departure would move other nodes and spoil a lap, until
// their leases lapsed.

// clientDistance is how far from the root a client claims to be. It is more than
// the depth of any likely tree. It is no more than that because nodes that need
// a client for their parent may have to count up to it, one message at a time.
const clientDistance = 8

// watchForDials returns the node's listener, if it has one, so wrapped that the
// first connection ends its time as a client.
func (n *Node) watchForDials() net.Listener {
	if n.cfg.Listener == nil {
		return nil
	}
	return watchedListener{n.cfg.Listener, sync.OnceFunc(func() {
		n.runner.Do(func() { n.machine.SetClient(false) })
	})}
}

type watchedListener struct {
	net.Listener
	accepted func()
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted()
	}
	return conn, err
}
