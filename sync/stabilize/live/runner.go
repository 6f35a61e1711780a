// Package live runs a message-passing machine of package stabilize against the
// clock, joined to others by channels ([Connect]) or by TCP ([Runner.ServeTCP]).
package live

import (
	"context"
	"sync"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// maxBacklog is the most messages that may wait for one link. A machine cannot
// block, so a link that falls further behind is dropped.
const maxBacklog = 1 << 14

// Runner drives one machine. It makes one call to the machine at a time, and
// tells it the time before each.
type Runner[M any] struct {
	ctx   context.Context // ends when Close begins
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu       sync.Mutex // guards the machine, and what follows
	machine  stabilize.Machine[M]
	clock    time.Time // when the machine was last told the time
	outboxes map[int]*outbox[M]
	nextPort int // never reused, so that a machine which prefers low ports prefers old links
}

// outbox holds the messages for a link's writer.
type outbox[M any] struct {
	queue []M
	wake  chan struct{} // holds a token whenever queue has grown unseen
	drop  func()        // ends the link
}

// link carries batches of messages both ways, in order.
type link[M any] interface {
	// send must not keep the batch. An empty one shows that the link is alive.
	send(batch []M) error
	// receive returns a batch that is valid until the next call.
	receive() ([]M, error)
	// closeSend says that everything has been sent. It makes receive fail
	// soon, but without losing what is still on its way to the other end.
	closeSend()
	// close makes send and receive fail at once. It is harmless twice.
	close()
}

// Start runs the machine that boot returns, and advances its clock at least
// every tick. It panics unless tick is positive.
func Start[M any](tick time.Duration, boot func(stabilize.Send[M]) stabilize.Machine[M]) *Runner[M] {
	if tick <= 0 {
		panic("live: tick must be positive")
	}
	r := &Runner[M]{clock: time.Now(), outboxes: map[int]*outbox[M]{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.machine = boot(r.enqueue)
	r.tasks.Go(func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.Do(func() {})
			case <-r.ctx.Done():
				return
			}
		}
	})
	return r
}

// Do calls f with the machine to itself. The machine's callbacks run under the
// same lock, so neither they nor f may block or call the Runner.
func (r *Runner[M]) Do(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.machine.Advance(now.Sub(r.clock))
	r.clock = now
	f()
}

// Close sends what the machine has already said, closes its links and
// listeners, and waits for its goroutines. It is harmless twice.
func (r *Runner[M]) Close() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.tasks.Wait()
}

// spawn runs f in a goroutine that Close waits for, unless Close has begun.
func (r *Runner[M]) spawn(f func()) (started bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if started = r.ctx.Err() == nil; started {
		r.tasks.Go(f)
	}
	return started
}

func (r *Runner[M]) enqueue(port int, m M) {
	box := r.outboxes[port]
	if box == nil {
		return
	}
	if len(box.queue) == maxBacklog {
		delete(r.outboxes, port)
		box.drop()
		return
	}
	box.queue = append(box.queue, m)
	select {
	case box.wake <- struct{}{}:
	default:
	}
}

// serve gives the machine a port for l, until l fails or the Runner closes. If
// keepalive is not zero, l is never left silent for longer.
func (r *Runner[M]) serve(l link[M], keepalive time.Duration) error {
	box := &outbox[M]{wake: make(chan struct{}, 1), drop: l.close}
	var port int
	r.Do(func() {
		port = r.nextPort
		r.nextPort++
		r.outboxes[port] = box
		r.machine.Connect(port)
	})

	ctx, stopWriter := context.WithCancel(r.ctx)
	var writer sync.WaitGroup
	writer.Go(func() { r.write(ctx, l, box, keepalive) })
	defer func() {
		r.Do(func() {
			delete(r.outboxes, port)
			r.machine.Disconnect(port)
		})
		l.close()
		stopWriter()
		writer.Wait()
	}()

	for {
		batch, err := l.receive()
		if err != nil {
			return err
		}
		r.Do(func() {
			for _, m := range batch {
				r.machine.Receive(port, m)
			}
		})
	}
}

func (r *Runner[M]) write(ctx context.Context, l link[M], box *outbox[M], keepalive time.Duration) {
	quiet := time.NewTimer(keepalive)
	defer quiet.Stop()
	if keepalive == 0 {
		quiet.Stop()
	}
	var batch []M
	for last := false; !last; {
		select {
		case <-box.wake:
		case <-quiet.C:
		case <-ctx.Done():
			last = true
		}
		r.mu.Lock()
		batch, box.queue = box.queue, batch[:0]
		r.mu.Unlock()
		if l.send(batch) != nil {
			l.close()
			return
		}
		if keepalive != 0 {
			quiet.Reset(keepalive)
		}
	}
	l.closeSend()
}
