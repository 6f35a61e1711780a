package fetch

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/braid/braid/crawler/internal/trouble"
)

const (
	ampleFiles    = 1 << 20 // stands for no limit
	reservedFiles = 32      // for the store and the rest of the program
)

// descriptors keeps a Client within the process's limit on open files. Half of
// those that are not reserved are for connections, and half for requests, which
// take up to two each while they look up a host or race its addresses.
//
// Transport.MaxIdleConns cannot do this, as it does not count HTTP/2 connections.
type descriptors struct {
	requests chan struct{} // holds a token for each one in flight
	maxConns int64
	conns    atomic.Int64 // open, whether idle or not
}

func newDescriptors(limit int) *descriptors {
	half := max((limit-reservedFiles)/2, 2)
	return &descriptors{requests: make(chan struct{}, half/2), maxConns: int64(half)}
}

// areScarce reports whether idle connections should go before another is made.
func (d *descriptors) areScarce() bool { return d.conns.Load() >= d.maxConns }

// track counts conn until it is closed.
func (d *descriptors) track(conn net.Conn) net.Conn {
	d.conns.Add(1)
	return &trackedConn{conn, sync.OnceFunc(func() { d.conns.Add(-1) })}
}

type trackedConn struct {
	net.Conn
	untrack func()
}

// Close implements net.Conn.
func (c *trackedConn) Close() error {
	defer c.untrack()
	return c.Conn.Close()
}

// shortage returns an error that wraps trouble.ErrExhausted if err comes of this machine's
// running out of something, and otherwise nil. It goes by the message, since a
// net.DNSError keeps no more of its cause.
func shortage(err error) error {
	if err == nil {
		return nil
	}
	for _, errno := range []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM} {
		if strings.HasSuffix(err.Error(), ": "+errno.Error()) {
			return fmt.Errorf("%w: %w", trouble.ErrExhausted, errno)
		}
	}
	return nil
}
