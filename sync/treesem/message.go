package treesem

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// message is what a link carries: a Heartbeat or, if that has no Root, a Packet.
// Its methods give the bytes that encoding/binary would, without reflection.
type message struct {
	Packet    stabilize.LeasePacket
	Heartbeat heartbeat
}

const messageSize = 71

// AppendBinary implements [encoding.BinaryAppender].
func (m *message) AppendBinary(b []byte) ([]byte, error) {
	flag := func(set bool) byte {
		if set {
			return 1
		}
		return 0
	}
	be, p, t := binary.BigEndian, &m.Packet, &m.Packet.Token
	b = append(be.AppendUint32(b, uint32(p.Beat.Distance)), flag(p.Beat.Parent), byte(t.Kind))
	b = append(be.AppendUint32(b, uint32(t.Units)), t.Priorities)
	b = append(be.AppendUint64(b, t.Lap), flag(t.Reset), flag(t.Void))
	b = append(be.AppendUint64(b, p.Epoch), byte(p.Demand), byte(p.Notice))
	for _, n := range [...]uint64{p.Floor, uint64(p.Rest), uint64(m.Heartbeat.Root), m.Heartbeat.Serial, uint64(m.Heartbeat.Ousts)} {
		b = be.AppendUint64(b, n)
	}
	return b, nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (m *message) UnmarshalBinary(b []byte) error {
	if len(b) != messageSize {
		return fmt.Errorf("treesem: a message has %d bytes, not %d", len(b), messageSize)
	}
	be, p := binary.BigEndian, &m.Packet
	p.Beat = stabilize.Beat{Distance: int32(be.Uint32(b)), Parent: b[4] != 0}
	p.Token = stabilize.Token{
		Kind: stabilize.Kind(b[5]), Units: int32(be.Uint32(b[6:])), Priorities: b[10],
		Lap: be.Uint64(b[11:]), Reset: b[19] != 0, Void: b[20] != 0,
	}
	p.Epoch, p.Demand, p.Notice = be.Uint64(b[21:]), stabilize.Demand(b[29]), stabilize.Notice(b[30])
	p.Floor, p.Rest = be.Uint64(b[31:]), time.Duration(be.Uint64(b[39:]))
	m.Heartbeat = heartbeat{Root: rootID(be.Uint64(b[47:])), Serial: be.Uint64(b[55:]), Ousts: rootID(be.Uint64(b[63:]))}
	return nil
}
