package stabilize_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// What the algorithms do together is tested in package sim.

func discard[M any](int, M) {}

func TestMisusePanics(t *testing.T) {
	tree := stabilize.TreeConfig{MaxNodes: 2, Period: time.Second}
	exclusion := func(cfg stabilize.ExclusionConfig, degree int) *stabilize.Exclusion {
		return stabilize.NewExclusion(cfg, degree, discard)
	}
	leased := func(ttl time.Duration) *stabilize.Leased {
		return stabilize.NewLeased(stabilize.LeasedConfig{MaxNodes: 2, Units: 2, TTL: ttl}, discard)
	}
	two := stabilize.ExclusionConfig{Units: 2}
	for _, c := range []struct {
		rule   string
		misuse func()
	}{
		{"Period must be positive", func() { stabilize.NewElection(stabilize.ElectionConfig{}, discard) }},
		{"Period must be positive", func() { stabilize.NewTree(stabilize.TreeConfig{MaxNodes: 1}, discard) }},
		{"MaxNodes must be positive, and fit in 32 bits", func() { stabilize.NewTree(stabilize.TreeConfig{}, discard) }},
		{"Units must be positive, and fit in 30 bits", func() { exclusion(stabilize.ExclusionConfig{}, 1) }},
		{"the root's Timeout must be positive", func() { exclusion(stabilize.ExclusionConfig{Root: true, Units: 1}, 1) }},
		{"degree must not be negative", func() { exclusion(two, -1) }},
		{"a request must be for 1 to Units units", func() { exclusion(two, 1).Request(3) }},
		{"a request must be for 1 to Units units", func() { leased(time.Second).Request(0) }},
		{"a request is already waiting", func() { x := exclusion(two, 1); x.Request(1); x.Request(1) }},
		{"a request is already waiting", func() { l := leased(time.Second); l.Request(1); l.Request(1) }},
		{"TTL must be positive", func() { leased(0) }},
		{"the tree and the exclusion must have the same root", func() {
			stabilize.NewNetwork(tree, stabilize.ExclusionConfig{Root: true}, discard)
		}},
	} {
		assert.PanicsWithValue(t, "stabilize: "+c.rule, c.misuse)
	}
}

func TestOneRunOfTokensServesSeveralRequests(t *testing.T) {
	var sent []stabilize.Token
	later := []int{1, 0}
	x := stabilize.NewExclusion(stabilize.ExclusionConfig{Units: 5, Granted: func(uint64) (next int) {
		next, later = later[0], later[1:]
		return next
	}}, 1, func(_ int, t stabilize.Token) { sent = append(sent, t) })
	x.Request(2)
	x.Receive(0, stabilize.Token{Kind: stabilize.Resource, Units: 5})
	assert.Len(t, x.State.Grants, 2)
	assert.Equal(t, []stabilize.Token{{Kind: stabilize.Resource, Units: 2}}, sent)
}

// FuzzLeasedSurvivesAnyPacket feeds decoded bytes to a root and to another
// node, between ticks and requests.
func FuzzLeasedSurvivesAnyPacket(f *testing.F) {
	type event struct {
		Action, Port uint8
		Packet       stabilize.LeasePacket
	}
	packet := func(b stabilize.Beat, t stabilize.Token) event {
		return event{Packet: stabilize.LeasePacket{Packet: stabilize.Packet{Beat: b, Token: t}, Epoch: 2}}
	}
	seed, err := binary.Append(nil, binary.BigEndian, []event{
		packet(stabilize.Beat{Parent: true}, stabilize.Token{}),
		packet(stabilize.Beat{}, stabilize.Token{Kind: stabilize.Controller, Lap: 2}),
		packet(stabilize.Beat{}, stabilize.Token{Kind: stabilize.Controller, Lap: 3}),
		{Action: 1},
		packet(stabilize.Beat{}, stabilize.Token{Kind: stabilize.Resource, Units: 1 << 30}),
		{Action: 2, Port: 200}, {Action: 3},
	})
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		events := make([]event, len(data)/binary.Size(event{}))
		_, err := binary.Decode(data, binary.BigEndian, events)
		require.NoError(t, err)
		for _, root := range []bool{false, true} {
			l := stabilize.NewLeased(stabilize.LeasedConfig{Root: root, MaxNodes: 4, Units: 3, TTL: 100 * time.Millisecond}, func(port int, _ stabilize.LeasePacket) {
				require.Contains(t, []int{0, 1, 2}, port)
			})
			for _, e := range events {
				port := int(e.Port % 3)
				switch e.Action % 5 {
				case 0:
					l.Connect(port)
					l.Receive(port, e.Packet)
				case 1:
					l.Cancel()
					l.Request(1 + port)
				case 2:
					l.Advance(time.Duration(e.Port) * time.Millisecond)
				case 3:
					l.Release(uint64(e.Port))
				case 4:
					l.Disconnect(port)
				}
			}
		}
	})
}
