package live

import (
	"bufio"
	"encoding"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// On the wire, a frame is a 16-bit length and that many bytes, maxFrame at
// most. Each side sends a hello in JSON, then a one-byte verdict, and from then
// on any whole number of messages, as encoding/binary writes them. Numbers are
// big-endian.
const maxFrame = 4096

// framer reads and writes frames. One goroutine may do each.
type framer struct {
	r       *bufio.Reader
	w       io.Writer
	in, out []byte
}

func newFramer(rw io.ReadWriter) *framer {
	return &framer{r: bufio.NewReader(rw), w: rw, in: make([]byte, maxFrame)}
}

// read returns a payload that is valid until the next call.
func (f *framer) read() ([]byte, error) {
	if _, err := io.ReadFull(f.r, f.in[:2]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint16(f.in)
	if size > maxFrame {
		return nil, fmt.Errorf("frame of %d bytes is over the limit of %d: the peer speaks another protocol, or only one side uses TLS", size, maxFrame)
	}
	_, err := io.ReadFull(f.r, f.in[:size])
	return f.in[:size], err
}

func (f *framer) write(payload []byte) error {
	if len(payload) > maxFrame {
		return fmt.Errorf("frame of %d bytes is over the limit of %d", len(payload), maxFrame)
	}
	f.out = append(binary.BigEndian.AppendUint16(f.out[:0], uint16(len(payload))), payload...)
	_, err := f.w.Write(f.out)
	return err
}

// messageSize is the encoded size of an M, or not positive if that is not fixed.
func messageSize[M any]() int {
	var m M
	return binary.Size(m)
}

// selfCoding is a pointer to a message that spares encoding/binary its reflection.
type selfCoding interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// encode appends batch to payload.
func encode[M any](payload []byte, batch []M) (_ []byte, err error) {
	if _, ok := any((*M)(nil)).(selfCoding); !ok {
		return binary.Append(payload, binary.BigEndian, batch)
	}
	for i := 0; i < len(batch) && err == nil; i++ {
		payload, err = any(&batch[i]).(selfCoding).AppendBinary(payload)
	}
	return payload, err
}

// decode reads a payload into the memory of batch.
func decode[M any](batch []M, payload []byte) (_ []M, err error) {
	size := messageSize[M]()
	if len(payload)%size != 0 {
		return nil, fmt.Errorf("frame of %d bytes does not hold whole messages of %d", len(payload), size)
	}
	n := len(payload) / size
	batch = slices.Grow(batch[:0], n)[:n]
	if _, ok := any((*M)(nil)).(selfCoding); !ok {
		_, err = binary.Decode(payload, binary.BigEndian, batch)
		return batch, err
	}
	for i := 0; i < n && err == nil; i++ {
		err = any(&batch[i]).(selfCoding).UnmarshalBinary(payload[i*size:][:size])
	}
	return batch, err
}

// linger is how long a closing link waits for the other end to close too.
const linger = 250 * time.Millisecond

// tcpLink is a connection that has been through the handshake.
type tcpLink[M any] struct {
	conn    net.Conn // with TLS, if any
	raw     net.Conn // without: closing it never blocks
	frames  *framer
	timeout time.Duration
	batch   []M
	payload []byte
}

func (l *tcpLink[M]) send(batch []M) (err error) {
	perFrame := maxFrame / messageSize[M]()
	for first := true; first || len(batch) > 0; first = false {
		n := min(len(batch), perFrame)
		if l.payload, err = encode(l.payload[:0], batch[:n]); err != nil {
			return err
		}
		if err := l.conn.SetWriteDeadline(time.Now().Add(l.timeout)); err != nil {
			return err
		}
		if err := l.frames.write(l.payload); err != nil {
			return err
		}
		batch = batch[n:]
	}
	return nil
}

func (l *tcpLink[M]) receive() ([]M, error) {
	if err := l.conn.SetReadDeadline(time.Now().Add(l.timeout)); err != nil {
		return nil, err
	}
	payload, err := l.frames.read()
	if err == nil {
		l.batch, err = decode(l.batch, payload)
	}
	return l.batch, err
}

// closeSend goes on reading for a while: to close a socket with unread data
// resets it, and the other end could lose our last messages.
func (l *tcpLink[M]) closeSend() {
	if half, ok := l.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		time.AfterFunc(linger, l.close)
	} else {
		l.close()
	}
}

func (l *tcpLink[M]) close() { _ = l.raw.Close() }
