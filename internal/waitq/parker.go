package waitq

import (
	"context"
	"sync"
)

// A Mutex guards all the queues of one primitive. Every method of [Queue] and
// [Waiter] except Park and Ready needs it held.
type Mutex struct {
	sync.Mutex

	// One parker is kept for reuse, but only while another is in use. Its channel
	// belongs to the synctest bubble that made it, so one kept in a sync.Pool, or
	// in an idle primitive, would crash the next bubble. A goroutine that is still
	// waiting shows that its bubble has not ended. The same rule keeps an idle
	// primitive from staying registered with anybody's context.
	parkersInUse int
	spare        *parker
}

// A parker blocks one goroutine until it is unparked or its context ends.
//
// That normally takes a select, which costs about twice a plain receive. So when a
// loop keeps coming back with one context, the parker registers with
// [context.AfterFunc] to be unparked by that context, and then only receives.
type parker struct {
	wake      chan struct{}
	done      <-chan struct{} // of the context that it was last used with
	parks     int             // in a row with that context
	stop      func() bool     // ends the registration, if there is one
	cancelled bool            // the context has ended, and will not unpark it a second time
}

// Registering costs more than one select saves, so it waits for this many parks.
const parksToRegister = 16

// takeParker returns a parker that nothing but done, or the primitive, can unpark.
func (m *Mutex) takeParker(done <-chan struct{}) *parker {
	p := m.spare
	m.spare = nil
	m.parkersInUse++
	if p != nil && p.done == done {
		return p
	}
	if p == nil || !p.unregister() {
		p = &parker{wake: make(chan struct{}, 1)}
	}
	p.done, p.parks = done, 0
	return p
}

// returnParker drops the spare, and keeps p in its place if that is safe.
func (m *Mutex) returnParker(p *parker) {
	m.parkersInUse--
	if m.spare != nil {
		m.spare.unregister()
		m.spare = nil
	}
	if m.parkersInUse > 0 && len(p.wake) == 0 && !p.cancelled {
		m.spare = p
	} else {
		p.unregister()
	}
}

// unregister reports whether it is certain that the context will not unpark p.
func (p *parker) unregister() bool {
	stop := p.stop
	p.stop = nil
	return stop == nil || stop()
}

func (p *parker) unpark() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *parker) park(ctx context.Context) error {
	if p.done == nil || p.stop != nil {
		<-p.wake
	} else {
		select {
		case <-p.wake:
		case <-p.done:
		}
		if p.parks++; p.parks == parksToRegister {
			p.stop = context.AfterFunc(ctx, p.unpark)
		}
	}
	err := ctx.Err()
	p.cancelled = err != nil
	return err
}
