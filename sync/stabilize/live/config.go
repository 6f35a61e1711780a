package live

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrInsecure means that a configuration leaves loopback without mutual
	// TLS, or has TLS that is not mutual.
	ErrInsecure = errors.New("mutual TLS is required")
	// ErrProtocol means that a peer speaks another protocol, or another version.
	ErrProtocol = errors.New("protocols differ")
)

// TCP says how a Runner finds its neighbours. Two nodes are linked if either
// lists the other. They tell each other apart by a random ID in the handshake,
// so a node may list itself, and a pair keeps one connection.
type TCP struct {
	// Listener, if set, accepts links. The Runner closes it.
	Listener net.Listener
	// Neighbors are host:port addresses to dial, and to dial again whenever
	// the link is down.
	Neighbors []string
	// TLS is required unless every address is a loopback one, which a wildcard
	// is not. It serves both ends, so it needs a certificate, RootCAs,
	// ClientCAs, and ClientAuth set to RequireAndVerifyClientCert.
	TLS *tls.Config
	// Protocol names the algorithm and its version. Peers must agree on it.
	Protocol string
	// Timeout is the silence after which a link is dropped. The default is 5 s.
	Timeout time.Duration
	// Logger hears of links that fail. The default is slog.Default().
	Logger *slog.Logger

	// Greeting, if set, returns up to 2 KB for the peer's Admit.
	Greeting func() []byte
	// Admit, if set, refuses a peer by returning an error. It is given the
	// greeting that was sent, and the one received.
	Admit func(ours, theirs []byte) error
	// Failed, if set, is told why a handshake with one of Neighbors failed.
	Failed func(address string, err error)
}

// check opens no connection, and looks up no name.
func (c *TCP) check() error {
	if c.Timeout < 0 {
		return fmt.Errorf("timeout %v is negative", c.Timeout)
	}
	for _, address := range c.Neighbors {
		host, port, err := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 32); err != nil || host == "" || strings.Contains(host, " ") || number == 0 || number > 65535 {
			return fmt.Errorf("neighbour %q is not host:port", address)
		}
		if c.TLS == nil && !loopback(host) {
			return fmt.Errorf("%w: neighbour %s is not on loopback", ErrInsecure, address)
		}
	}
	if c.TLS != nil {
		return checkMutual(c.TLS)
	}
	if c.Listener != nil {
		if host, _, _ := net.SplitHostPort(c.Listener.Addr().String()); !loopback(host) {
			return fmt.Errorf("%w: the listener on %s can be reached from off loopback", ErrInsecure, c.Listener.Addr())
		}
	}
	return nil
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func checkMutual(c *tls.Config) error {
	ownChecks := c.VerifyConnection != nil || c.VerifyPeerCertificate != nil
	switch {
	case len(c.Certificates) == 0 && (c.GetCertificate == nil || c.GetClientCertificate == nil):
		return fmt.Errorf("%w: the configuration has no certificate", ErrInsecure)
	case ownChecks && c.ClientAuth == tls.RequireAnyClientCert:
		return nil
	case c.ClientAuth != tls.RequireAndVerifyClientCert:
		return fmt.Errorf("%w: set ClientAuth to RequireAndVerifyClientCert", ErrInsecure)
	case c.ClientCAs == nil:
		return fmt.Errorf("%w: set ClientCAs, or any public certificate could join", ErrInsecure)
	case c.InsecureSkipVerify && !ownChecks:
		return fmt.Errorf("%w: InsecureSkipVerify is set", ErrInsecure)
	}
	return nil
}
