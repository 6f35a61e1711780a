package treesem

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// wire is a proxy that stands for the network between two nodes.
type wire struct {
	address []string
	target  atomic.Pointer[string] // nil while there is nobody to connect to
	frozen  sync.RWMutex           // locked while data is held up, with no sign of it at either end
	latency atomic.Int64           // a time.Duration, each way

	mu    sync.Mutex
	conns []net.Conn
}

func newWire(t *testing.T) *wire {
	w := &wire{}
	var listener net.Listener
	listener, w.address = listen(t)
	t.Cleanup(w.cut)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			w.carry(near)
		}
	}()
	return w
}

func wireTo(t *testing.T, address []string) *wire {
	w := newWire(t)
	w.target.Store(&address[0])
	return w
}

func (w *wire) carry(near net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if target := w.target.Load(); target != nil {
		if far, err := net.Dial("tcp", *target); err == nil {
			w.conns = append(w.conns, near, far)
			go w.pump(near, far)
			go w.pump(far, near)
			return
		}
	}
	_ = near.Close()
}

// pump delivers all that it has read, even after the sender has gone.
func (w *wire) pump(from, to net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	defer close(chunks)
	go func() {
		defer to.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			w.frozen.RLock()
			_, _ = to.Write(c.data)
			w.frozen.RUnlock()
		}
	}()
	for {
		buffer := make([]byte, 512)
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunks <- chunk{buffer[:n], time.Now().Add(time.Duration(w.latency.Load()))}
	}
}

// cut closes every connection, and refuses new ones until target is set again.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.target.Store(nil)
	for _, conn := range w.conns {
		_ = conn.Close()
	}
}
