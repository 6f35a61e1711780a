package modeltest

import (
	"context"
	"errors"
	"testing/synctest"
)

// A Call is a blocking call running in its own goroutine.
type Call struct {
	cancel   context.CancelFunc
	returned chan struct{}
	err      error
}

// Start calls f in a goroutine, and waits until that has blocked or returned. It
// must be used in a synctest bubble.
func Start(ctx context.Context, f func(context.Context) error) *Call {
	ctx, cancel := context.WithCancel(ctx)
	c := &Call{cancel: cancel, returned: make(chan struct{})}
	go func() {
		defer close(c.returned)
		c.err = f(ctx)
	}()
	synctest.Wait()
	return c
}

// Start is the function Start, with a context that ends with the run.
func (s *Script) Start(f func(context.Context) error) *Call { return Start(s.ctx, f) }

// Done returns a channel that is closed once the call has returned.
func (c *Call) Done() <-chan struct{} { return c.returned }

// Settle cancels the call if it is still blocked, and returns its error.
func (c *Call) Settle() error {
	c.cancel()
	<-c.returned
	return c.err
}

// A Ticket is a request for a lock, in the form that the locks' tickets have.
type Ticket interface {
	Ready() <-chan struct{}
	Release()
}

// Blocking makes a blocking acquisition look like a ticket.
func (s *Script) Blocking(acquire func(context.Context) error, release func()) Ticket {
	return blocking{s, s.Start(acquire), release}
}

type blocking struct {
	script  *Script
	call    *Call
	release func()
}

func (b blocking) Ready() <-chan struct{} { return b.call.Done() }

func (b blocking) Release() {
	if IsClosed(b.Ready()) {
		Agree(b.script, "error of a call that returned", b.call.Settle(), nil)
		b.release()
	} else {
		Agree(b.script, "a cancelled call says so", errors.Is(b.call.Settle(), context.Canceled), true)
	}
}

// IsClosed reports whether receiving from c would not block.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Ended returns a context that has been cancelled.
func Ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
