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
	spare    *bed
}

// A bed is what a sleeper blocks on.
//
// Sleeping in a select costs about twice as much as a plain receive. So when a
// loop keeps coming back with one context, the bed has that context wake it, and
// needs no select. Registering costs more than one select saves, hence the streak.
type bed struct {
	wake   chan struct{}
	done   <-chan struct{} // of the latest sleeper's context
	streak int             // sleeps in a row with that context
	stop   func() bool     // ends the registration, if there is one
	spent  bool            // the context has ended, and its one signal may be gone
}

const streakToRegister = 16

// takeBed returns a bed that nothing but done, or the primitive, can wake.
func (m *Mutex) takeBed(done <-chan struct{}) *bed {
	b := m.spare
	m.spare = nil
	m.sleepers++
	if b != nil && b.done == done {
		return b
	}
	if b == nil || !b.unregister() {
		b = &bed{wake: make(chan struct{}, 1)}
	}
	b.done, b.streak = done, 0
	return b
}

func (m *Mutex) returnBed(b *bed) {
	m.sleepers--
	if m.spare != nil {
		m.spare.unregister()
		m.spare = nil
	}
	if m.sleepers > 0 && len(b.wake) == 0 && !b.spent {
		m.spare = b
	} else {
		b.unregister()
	}
}

// unregister reports whether it is certain that the context will not wake b.
func (b *bed) unregister() bool {
	stop := b.stop
	b.stop = nil
	return stop == nil || stop()
}

func (b *bed) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *bed) sleep(ctx context.Context) error {
	if b.done == nil || b.stop != nil {
		<-b.wake
	} else {
		select {
		case <-b.wake:
		case <-b.done:
		}
		if b.streak++; b.streak == streakToRegister {
			b.stop = context.AfterFunc(ctx, b.signal)
		}
	}
	err := ctx.Err()
	b.spent = err != nil
	return err
}
