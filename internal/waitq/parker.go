package waitq

import (
	"context"
	"sync"
)

// A Mutex guards all the queues of one primitive. Every method of [Queue] and
// [Waiter] except Sleep and Ready needs it held.
type Mutex struct {
	sync.Mutex

	// A channel belongs to the synctest bubble that made it, so one kept in a
	// sync.Pool, or in an idle lock, would crash the next bubble. spare is kept
	// only while some goroutine is still a sleeper here: until that one has
	// left, its bubble cannot have ended. Nor does an idle primitive stay
	// registered with anybody's context.
	sleepers int
	spare    *parker
}

// A parker is what a sleeper blocks on.
//
// Sleeping in a select costs about twice as much as a plain receive. So when a
// loop keeps coming back with one context, the parker has that context wake it, and
// needs no select. Registering costs more than one select saves, hence the streak.
type parker struct {
	wake   chan struct{}
	done   <-chan struct{} // of the latest sleeper's context
	streak int             // sleeps in a row with that context
	stop   func() bool     // ends the registration, if there is one
	spent  bool            // the context has ended, and its one signal may be gone
}

const streakToRegister = 16

// takeParker returns a parker that nothing but done, or the primitive, can wake.
func (m *Mutex) takeParker(done <-chan struct{}) *parker {
	p := m.spare
	m.spare = nil
	m.sleepers++
	if p != nil && p.done == done {
		return p
	}
	if p == nil || !p.unregister() {
		p = &parker{wake: make(chan struct{}, 1)}
	}
	p.done, p.streak = done, 0
	return p
}

func (m *Mutex) returnParker(p *parker) {
	m.sleepers--
	if m.spare != nil {
		m.spare.unregister()
		m.spare = nil
	}
	if m.sleepers > 0 && len(p.wake) == 0 && !p.spent {
		m.spare = p
	} else {
		p.unregister()
	}
}

// unregister reports whether it is certain that the context will not wake p.
func (p *parker) unregister() bool {
	stop := p.stop
	p.stop = nil
	return stop == nil || stop()
}

func (p *parker) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *parker) sleep(ctx context.Context) error {
	if p.done == nil || p.stop != nil {
		<-p.wake
	} else {
		select {
		case <-p.wake:
		case <-p.done:
		}
		if p.streak++; p.streak == streakToRegister {
			p.stop = context.AfterFunc(ctx, p.signal)
		}
	}
	err := ctx.Err()
	p.spent = err != nil
	return err
}
