package treesem

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

const (
	maxUnits        = 1024
	defaultMaxNodes = 64
	maxMaxNodes     = 1 << 16
	defaultTTL      = 2 * time.Second
	minTTL, maxTTL  = 10 * time.Millisecond, 24 * time.Hour
)

// Config describes one node. All the nodes must agree on Units, MaxNodes and TTL.
type Config struct {
	// Listener accepts links. A node that only dials needs none.
	Listener net.Listener
	// Neighbors are the host:port addresses to keep links to. Two nodes are
	// linked if either lists the other, and a node may list itself, so one
	// list can serve them all. Spare links let the tree route round a failure.
	// List only nodes that stay: the tree avoids depending on the others.
	Neighbors []string
	// Root is true at exactly one node, which counts the tokens and replaces
	// lost ones.
	Root bool
	// MaxNodes bounds the size of the network. The default is 64.
	MaxNodes int
	// Units is the size of the semaphore, from 1 to 1,024.
	Units int64
	// MaxRequest is the most that one call to this node's Acquire may ask for.
	// The default is Units.
	MaxRequest int64
	// TTL sets every time limit. The default is 2 s. Keep it above the longest
	// pause that a process may suffer, above the time that a holder takes to
	// stop, and above ten walks round the tree, each of two hops for each node.
	// A lease outlives its last renewal by up to 1.5×TTL.
	TTL time.Duration
	// TLS is required unless every address is a loopback one, which a wildcard
	// is not. It serves both ends of a link, so it needs a certificate,
	// RootCAs, ClientCAs, and ClientAuth set to RequireAndVerifyClientCert.
	TLS *tls.Config
	// Logger hears of links that fail or are refused. The default is slog.Default().
	Logger *slog.Logger
}

// complete fills in the defaults, and checks all but the addresses and TLS.
func (c Config) complete() (Config, error) {
	c.MaxNodes = cmp.Or(c.MaxNodes, defaultMaxNodes)
	c.MaxRequest = cmp.Or(c.MaxRequest, c.Units)
	c.TTL = cmp.Or(c.TTL, defaultTTL)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case c.Units < 1 || c.Units > maxUnits:
		return c, fmt.Errorf("treesem: Units is %d, and must be 1 to %d", c.Units, maxUnits)
	case c.MaxRequest < 1 || c.MaxRequest > c.Units:
		return c, fmt.Errorf("treesem: MaxRequest is %d, and must be 1 to Units (%d)", c.MaxRequest, c.Units)
	case c.MaxNodes < 1 || c.MaxNodes > maxMaxNodes:
		return c, fmt.Errorf("treesem: MaxNodes is %d, and must be 1 to %d", c.MaxNodes, maxMaxNodes)
	case c.TTL < minTTL || c.TTL > maxTTL:
		return c, fmt.Errorf("treesem: TTL is %v, and must be %v to %v", c.TTL, minTTL, maxTTL)
	case !c.Root && c.MaxNodes == 1:
		return c, errors.New("treesem: MaxNodes is 1, so this node must be the Root")
	case !c.Root && c.Listener == nil && len(c.Neighbors) == 0:
		return c, errors.New("treesem: a node with no Listener and no Neighbors must be the Root")
	}
	return c, nil
}

func (c Config) leased() stabilize.LeasedConfig {
	return stabilize.LeasedConfig{
		Root: c.Root, MaxNodes: c.MaxNodes, ClientDistance: clientDistance,
		Units: int(c.Units), TTL: c.TTL, FirstLap: rand.Uint64(),
	}
}

func (c Config) closeListener() {
	if c.Listener != nil {
		_ = c.Listener.Close()
	}
}
