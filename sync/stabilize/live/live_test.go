package live

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/sync/stabilize"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestElectionOverChannelsSurvivesItsLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runners, nodes := map[uint64]*Runner[stabilize.Alive]{}, map[uint64]*stabilize.Election{}
		for id := range uint64(4) {
			r := Start(time.Second/4, func(send stabilize.Send[stabilize.Alive]) stabilize.Machine[stabilize.Alive] {
				nodes[id] = stabilize.NewElection(stabilize.ElectionConfig{ID: id, Period: time.Second}, send)
				return nodes[id]
			})
			defer r.Close()
			for _, other := range runners {
				Connect(r, other)
			}
			runners[id] = r
		}
		for len(runners) > 0 {
			time.Sleep(15 * time.Second)
			var leader uint64
			named := map[uint64]bool{}
			for id, r := range runners {
				r.Do(func() { leader = nodes[id].State.Leader })
				named[leader] = true
			}
			require.Len(t, named, 1)
			require.Contains(t, runners, leader)
			runners[leader].Close()
			delete(runners, leader)
		}
	})
}

// recorder is a machine that notes what happens to it.
type recorder struct {
	*Runner[uint32]
	send     stabilize.Send[uint32]
	ports    map[int]bool
	linked   int // ever
	received []uint32
}

func (r *recorder) Connect(port int)        { r.ports[port], r.linked = true, r.linked+1 }
func (r *recorder) Disconnect(port int)     { delete(r.ports, port) }
func (r *recorder) Receive(_ int, m uint32) { r.received = append(r.received, m) }
func (r *recorder) Advance(time.Duration)   {}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{ports: map[int]bool{}}
	r.Runner = Start(time.Hour, func(send stabilize.Send[uint32]) stabilize.Machine[uint32] {
		r.send = send
		return r
	})
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) await(t *testing.T, cond func() bool) {
	t.Helper()
	require.Eventually(t, func() (ok bool) {
		r.Do(func() { ok = cond() })
		return ok
	}, 30*time.Second, time.Millisecond)
}

func (r *recorder) awaitLinks(t *testing.T, n int) {
	t.Helper()
	r.await(t, func() bool { return len(r.ports) == n })
}

func (r *recorder) serveTCP(t *testing.T, cfg TCP) <-chan struct{} {
	cfg.Logger = slog.New(slog.DiscardHandler)
	tried, err := r.ServeTCP(cfg)
	require.NoError(t, err)
	return tried
}

func listen(t *testing.T) (net.Listener, []string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l, []string{l.Addr().String()}
}

// mutualTLS trusts only its own certificate, for 127.0.0.1.
func mutualTLS(t *testing.T) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func TestMessagesArriveInOrderEvenIfTheSenderThenCloses(t *testing.T) {
	overTCP := func(secure *tls.Config) func(*testing.T, *recorder, *recorder) {
		return func(t *testing.T, a, b *recorder) {
			l, address := listen(t)
			b.serveTCP(t, TCP{Listener: l, TLS: secure})
			a.serveTCP(t, TCP{Neighbors: address, TLS: secure})
		}
	}
	for name, join := range map[string]func(t *testing.T, a, b *recorder){
		"channels": func(_ *testing.T, a, b *recorder) { Connect(a.Runner, b.Runner) },
		"tcp":      overTCP(nil),
		"tls":      overTCP(mutualTLS(t)),
	} {
		t.Run(name, func(t *testing.T) {
			a, b := newRecorder(t), newRecorder(t)
			join(t, a, b)
			a.awaitLinks(t, 1)
			b.awaitLinks(t, 1)
			var sent []uint32
			a.Do(func() {
				for m := range uint32(5000) { // several frames
					a.send(0, m)
					sent = append(sent, m)
				}
			})
			a.Close()
			b.awaitLinks(t, 0)
			assert.Equal(t, sent, b.received)
		})
	}
}

func TestALinkThatFallsTooFarBehindIsDroppedAndDialedAgain(t *testing.T) {
	l, address := listen(t)
	b, a := newRecorder(t), newRecorder(t)
	b.serveTCP(t, TCP{Listener: l})
	a.serveTCP(t, TCP{Neighbors: address})
	a.awaitLinks(t, 1)
	a.Do(func() {
		for range maxBacklog + 1 {
			a.send(0, 0)
		}
	})
	a.await(t, func() bool { return !a.ports[0] && len(a.ports) == 1 })
}

func TestNodesThatListEachOtherAndThemselvesKeepOneLinkAPair(t *testing.T) {
	var listeners []net.Listener
	var all []string
	for range 3 {
		l, address := listen(t)
		listeners, all = append(listeners, l), append(all, address...)
	}
	var nodes []*recorder
	var tried []<-chan struct{}
	for i, l := range listeners {
		nodes = append(nodes, newRecorder(t))
		tried = append(tried, nodes[i].serveTCP(t, TCP{Listener: l, Neighbors: all, Timeout: time.Minute}))
	}
	for _, done := range tried {
		<-done
	}
	for _, n := range nodes {
		n.await(t, func() bool { return len(n.ports) == 2 && n.linked == 2 })
	}
}

func TestAPeerIsNotDialedAgainWhileItsSecondConnectionIsTheLink(t *testing.T) {
	e := &endpoint[uint32]{peers: map[uint64]*peer{}}
	ended, turnedDown, _ := e.track(1)
	_, lost, first := e.track(1)
	assert.False(t, first)
	turnedDown()
	select {
	case <-ended:
		t.Fatal("the dialer would run in a loop")
	default:
	}
	lost()
	<-ended
}

func TestAQuietLinkIsKeptAliveAndASilentOneIsDropped(t *testing.T) {
	t.Parallel()
	l, address := listen(t)
	r := newRecorder(t)
	r.serveTCP(t, TCP{Listener: l, Timeout: 3 * time.Second})
	conn, err := net.Dial("tcp", address[0])
	require.NoError(t, err)
	defer conn.Close()
	frames := newFramer(conn)
	_, err = (&endpoint[uint32]{}).greet(frames)
	require.NoError(t, err)
	keep, err := agree(frames, true)
	require.NoError(t, err)
	require.True(t, keep)

	require.NoError(t, frames.write(nil))
	empty, err := frames.read()
	require.NoError(t, err)
	assert.Empty(t, empty)
	r.await(t, func() bool { return r.linked == 1 && len(r.ports) == 0 })
}

func TestARefusedPeerIsToldWhyAndGetsNoLink(t *testing.T) {
	ours, theirs := mutualTLS(t), mutualTLS(t)
	theirs.RootCAs = ours.RootCAs // so that only the client's certificate is wrong
	refuse := func(_, greeting []byte) error { return errors.New("not " + string(greeting)) }
	for name, c := range map[string]struct {
		server, client TCP
		why            string
	}{
		"version":       {TCP{Protocol: "x/1"}, TCP{Protocol: "x/2"}, `the peer speaks "x/1`},
		"by the dialer": {TCP{Greeting: func() []byte { return []byte("you") }}, TCP{Admit: refuse}, "not you"},
		"by the peer":   {TCP{Admit: refuse}, TCP{}, "the peer ended the handshake"},
		"certificate":   {TCP{TLS: ours}, TCP{TLS: theirs}, ""},
		"plain text":    {TCP{TLS: ours}, TCP{}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			failures := make(chan error, 1)
			c.server.Listener, c.client.Neighbors = listen(t)
			c.client.Failed = func(_ string, err error) {
				select {
				case failures <- err:
				default:
				}
			}
			server, client := newRecorder(t), newRecorder(t)
			server.serveTCP(t, c.server)
			<-client.serveTCP(t, c.client)
			require.NotEmpty(t, failures)
			assert.ErrorContains(t, <-failures, c.why)
			client.Close()
			server.Close()
			assert.Zero(t, server.linked+client.linked)
		})
	}
}

func TestAClientWithoutACertificateHearsNothing(t *testing.T) {
	l, address := listen(t)
	secure := mutualTLS(t)
	newRecorder(t).serveTCP(t, TCP{Listener: l, TLS: secure})
	conn, err := tls.Dial("tcp", address[0], &tls.Config{RootCAs: secure.RootCAs})
	require.NoError(t, err) // in TLS 1.3 the client finishes first
	defer conn.Close()
	heard, err := io.ReadAll(conn)
	assert.Error(t, err)
	assert.Empty(t, heard)
}

// claimedAddress is a listener that exists only to report an address.
type claimedAddress struct {
	net.Listener
	ip net.IP
}

func (c claimedAddress) Addr() net.Addr { return &net.TCPAddr{IP: c.ip, Port: 1} }

func TestOffLoopbackNeedsMutualTLS(t *testing.T) {
	secure := mutualTLS(t)
	weakened := func(change func(*tls.Config)) TCP {
		c := secure.Clone()
		change(c)
		return TCP{TLS: c}
	}
	for i, cfg := range []TCP{
		{Neighbors: []string{"peer.invalid:7000"}},
		{Listener: claimedAddress{ip: net.IPv4zero}},
		weakened(func(c *tls.Config) { c.Certificates = nil }),
		weakened(func(c *tls.Config) { c.ClientAuth = tls.VerifyClientCertIfGiven }),
		weakened(func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert }),
		weakened(func(c *tls.Config) { c.ClientCAs = nil }),
		weakened(func(c *tls.Config) { c.InsecureSkipVerify = true }),
	} {
		assert.ErrorIs(t, cfg.check(), ErrInsecure, i)
	}
	for i, cfg := range []TCP{
		{Neighbors: []string{"localhost:1", "127.0.0.2:1", "[::1]:1"}, Listener: claimedAddress{ip: net.IPv6loopback}},
		{Neighbors: []string{"peer.invalid:7000"}, Listener: claimedAddress{ip: net.IPv4zero}, TLS: secure},
	} {
		assert.NoError(t, cfg.check(), i)
	}
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	for _, address := range []string{"", "localhost", ":7000", "localhost:0", "localhost:70000", " localhost:1", "tcp://localhost:1"} {
		assert.ErrorContains(t, (&TCP{Neighbors: []string{address}}).check(), "is not host:port", address)
	}
	_, err := new(Runner[string]).ServeTCP(TCP{})
	assert.ErrorContains(t, err, "fixed size")

	closed := newRecorder(t)
	closed.Close()
	_, err = closed.ServeTCP(TCP{})
	assert.ErrorIs(t, err, net.ErrClosed)
	assert.PanicsWithValue(t, "live: tick must be positive", func() { Start[uint32](0, nil) })
}

// FuzzDecoder reads any bytes as a handshake, and as frames of messages.
func FuzzDecoder(f *testing.F) {
	var sample bytes.Buffer
	require.NoError(f, newFramer(&sample).write(make([]byte, 2*messageSize[stabilize.LeasePacket]())))
	f.Add(sample.Bytes())
	f.Add([]byte("\x00\x17" + `{"Protocol":"x","ID":1}`))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		open := func() *framer {
			return newFramer(struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(data), io.Discard})
		}
		_, _ = (&endpoint[stabilize.LeasePacket]{}).greet(open()) // must not panic
		for frames := open(); ; {
			payload, err := frames.read()
			if err != nil {
				return
			}
			require.LessOrEqual(t, len(payload), maxFrame)
			if batch, err := decode[stabilize.LeasePacket](nil, payload); err == nil {
				require.Equal(t, len(payload), len(batch)*messageSize[stabilize.LeasePacket]())
			}
		}
	})
}
