package fetch

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/braid/braid/crawler/internal/weburl"
)

// A network is everything that a Client knows of the world outside.
type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	proxy  func(*url.URL) (*url.URL, error)
	files  int // how many may be open, sockets included; 0 for no limit
}

func systemNetwork() network {
	return network{
		lookup: net.DefaultResolver.LookupNetIP,
		dial:   new(net.Dialer).DialContext,
		proxy:  httpproxy.FromEnvironment().ProxyFunc(),
		files:  fileLimit(),
	}
}

// withoutLookups suits a custom transport, whose names may not be the system's.
func (n network) withoutLookups() network {
	n.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		return nil, &net.DNSError{Err: "not looked up", Name: host}
	}
	return n
}

// A guard keeps a crawl of the public web out of private networks.
//
// A private address may be used for a host that the user named, provided that
// the host was private when first looked up: a public site cannot turn inwards
// by changing its DNS. If every named host is private the crawl is an internal
// one, and may use other private addresses too, except link-local ones, where
// cloud machines keep their credentials.
type guard struct {
	network network
	named   sync.Map // the host names that the user gave, each with its kind
}

// A hostKind is what the first lookup of a named host gave.
type hostKind int

const (
	unknownHost hostKind = iota // no answer yet, which counts as public
	publicHost
	privateHost // nothing but private addresses
)

func (g *guard) name(hostname string) { g.named.LoadOrStore(hostname, unknownHost) }

func (g *guard) isNamed(hostname string) bool {
	_, named := g.named.Load(hostname)
	return named
}

// dial connects to an address that it has checked itself, so that no second
// lookup can give another.
func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	first := addrs[0]
	addrs = slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return !g.permits(ctx, host, addr) })
	if len(addrs) == 0 {
		return nil, fmt.Errorf("%s is a %w", first, ErrPrivate)
	}
	return race(ctx, addrs, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
		return g.network.dial(ctx, network, net.JoinHostPort(addr.String(), port))
	})
}

// check is for a request that a proxy or a custom transport will connect. They
// may pick any of the host's addresses, and may know names that are unknown here.
func (g *guard) check(ctx context.Context, host string) error {
	if g.isNamed(host) {
		return nil
	}
	addrs, _ := g.resolve(ctx, host)
	for _, addr := range addrs {
		if !g.permits(ctx, host, addr) {
			return fmt.Errorf("%s is a %w", addr, ErrPrivate)
		}
	}
	return nil
}

// resolve returns at least one address, in a slice of the caller's own.
func (g *guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	var addrs []netip.Addr
	if addr, err := netip.ParseAddr(host); err == nil {
		addrs = append(addrs, addr.Unmap())
	} else if weburl.IsLocalhost(host) {
		addrs = append(addrs, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
	} else {
		found, err := g.network.lookup(ctx, "ip", host)
		if err != nil {
			return nil, err
		}
		for _, addr := range found {
			addrs = append(addrs, addr.Unmap())
		}
	}
	kind := privateHost
	if slices.ContainsFunc(addrs, isPublic) {
		kind = publicHost
	}
	g.named.CompareAndSwap(host, unknownHost, kind)
	return addrs, nil
}

func (g *guard) permits(ctx context.Context, host string, addr netip.Addr) bool {
	switch {
	case isPublic(addr):
		return true
	case g.isNamed(host):
		return g.startedPrivate(ctx, host)
	case addr.IsLinkLocalUnicast():
		return false
	}
	internal := false
	for named := range g.named.Range {
		if internal = g.startedPrivate(ctx, named.(string)); !internal {
			break
		}
	}
	return internal
}

func (g *guard) startedPrivate(ctx context.Context, named string) bool {
	if kind, _ := g.named.Load(named); kind == unknownHost {
		_, _ = g.resolve(ctx, named) // a failure leaves it unknown
	}
	kind, _ := g.named.Load(named)
	return kind == privateHost
}

var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
	// Ranges that are not on the public internet, and that netip has no test for.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),      // this network
		netip.MustParsePrefix("100.64.0.0/10"),  // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),   // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),  // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),    // future use
		netip.MustParsePrefix("::/96"),          // IPv4-compatible
		netip.MustParsePrefix("64:ff9b:1::/48"), // local NAT64
		netip.MustParsePrefix("fec0::/10"),      // site-local
	}
)

func isPublic(addr netip.Addr) bool {
	switch b := addr.As16(); { // an IPv6 address may lead to an IPv4 one
	case nat64.Contains(addr):
		addr = netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(addr):
		addr = netip.AddrFrom4([4]byte(b[2:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// headStart is how long one address is tried alone, as in RFC 8305.
const headStart = 250 * time.Millisecond

// race returns the first connection made to any of addrs, or the first error.
// net.Dialer does the same, but only for addresses that it looks up itself.
func race(ctx context.Context, addrs []netip.Addr, dial func(context.Context, netip.Addr) (net.Conn, error)) (conn net.Conn, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	for running := 0; running > 0 || len(addrs) > 0; {
		var impatience <-chan time.Time
		if len(addrs) > 0 {
			go func(addr netip.Addr) {
				conn, err := dial(ctx, addr)
				results <- result{conn, err}
			}(addrs[0])
			addrs, impatience = addrs[1:], time.After(headStart)
			running++
		}
		select {
		case <-impatience:
		case r := <-results:
			running--
			switch {
			case r.err == nil && conn == nil:
				conn, err, addrs = r.conn, nil, nil
				cancel()
			case r.err == nil:
				_ = r.conn.Close() // it lost, and was never used
			case conn == nil && err == nil:
				err = r.err
			}
		}
	}
	return conn, err
}
