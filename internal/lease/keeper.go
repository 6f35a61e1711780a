package lease

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"
)

// maxRetryPause bounds the wait after a failed renewal, however long the TTL.
const maxRetryPause = 250 * time.Millisecond

// Config describes a [Keeper]. TTL and Renew are required.
type Config[K comparable] struct {
	// TTL is how long the store keeps a lease that is not renewed.
	TTL time.Duration
	// Renew asks the store to keep the keys for another TTL, and returns those
	// that it has kept. The others are lost at once. After an error nothing
	// changes, and it is soon called again.
	//
	// Calls do not overlap, and keys is never empty. ctx ends while there is
	// still time for a second try, with the cause [os.ErrDeadlineExceeded].
	// Renew may call any method of the keeper but Stop.
	Renew func(ctx context.Context, keys []K) (kept []K, err error)
	// Interval is the time between renewals. The default is a quarter of the TTL.
	Interval time.Duration
	// Lost is the cause with which a lease ends if it is refused or not renewed
	// in time. The default is [ErrLost].
	Lost error
	// Clock defaults to the system's.
	Clock Clock
}

// A Keeper renews a set of leases together. It is safe for concurrent use, and
// has no goroutine between renewals.
//
// A lease is in live exactly until its context ends. The mutex is never held
// during Renew, so leases end on time whatever the store is doing.
type Keeper[K comparable] struct {
	config   Config[K]
	validity time.Duration   // of a lease, from the sending of its latest statement
	running  context.Context // ends at Stop, with its cause
	stop     context.CancelCauseFunc
	renewal  sync.WaitGroup

	mu       sync.Mutex
	live     map[K]*Lease[K]
	due      time.Time // of the next renewal; zero if none is planned
	timer    Timer     // set for due, unless renewing
	renewing bool
}

// NewKeeper returns a keeper with no leases. It panics if the interval leaves no
// time to renew one.
func NewKeeper[K comparable](config Config[K]) *Keeper[K] {
	config.Interval = cmp.Or(config.Interval, config.TTL/4)
	if config.Lost == nil {
		config.Lost = ErrLost
	}
	if config.Clock == nil {
		config.Clock = systemClock{}
	}
	k := &Keeper[K]{config: config, validity: config.TTL - config.TTL/10, live: make(map[K]*Lease[K])}
	if config.Interval <= 0 || config.Interval >= k.validity {
		panic("lease: the interval must be positive and well under the TTL")
	}
	k.running, k.stop = context.WithCancelCause(context.Background())
	return k
}

// Now returns the time by the keeper's clock.
func (k *Keeper[K]) Now() time.Time { return k.config.Clock.Now() }

// Hold starts to keep a lease that the store has given. sent is what
// [Keeper.Now] returned before the store was asked. An earlier lease on the same
// key is lost. After Stop, the result has already ended.
func (k *Keeper[K]) Hold(key K, sent time.Time) *Lease[K] {
	l := &Lease[K]{keeper: k, key: key, deadline: sent.Add(k.validity)}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())

	k.mu.Lock()
	defer k.mu.Unlock()
	if cause := context.Cause(k.running); cause != nil {
		l.cancel(cause)
		return l
	}
	if earlier := k.live[key]; earlier != nil {
		earlier.end(k.config.Lost)
	}
	k.live[key] = l
	l.timer = k.config.Clock.AfterFunc(l.deadline.Sub(k.Now()), func() { l.Context() })
	k.renewBy(sent.Add(k.config.Interval))
	return l
}

// RenewWithin makes a renewal start within d, or as soon as the one in progress
// is over, provided that there is a lease to renew.
func (k *Keeper[K]) RenewWithin(d time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewBy(k.Now().Add(d))
}

// Stop ends every lease with a cause, interrupts and waits for any renewal, and
// returns the keys that were live. It is harmless twice.
func (k *Keeper[K]) Stop(cause error) (keys []K) {
	defer k.renewal.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stop(cause)
	if k.timer != nil {
		k.timer.Stop()
	}
	now := k.Now()
	for key, l := range k.live {
		if l.checkDeadline(now) && l.end(cause) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (k *Keeper[K]) renewBy(due time.Time) {
	if k.due.IsZero() || due.Before(k.due) {
		k.due = due
		k.setTimer()
	}
}

func (k *Keeper[K]) setTimer() {
	if k.renewing || k.running.Err() != nil {
		return
	}
	if wait := k.due.Sub(k.Now()); k.timer == nil {
		k.timer = k.config.Clock.AfterFunc(wait, k.renew)
	} else {
		k.timer.Reset(wait)
	}
}

func (k *Keeper[K]) renew() {
	leases, sent := k.beginRenewal()
	if len(leases) == 0 {
		return
	}
	defer k.renewal.Done()
	keys := make([]K, len(leases))
	for i, l := range leases {
		keys[i] = l.key
	}
	// A connection that has died in silence gets half of the time that a lease has left.
	ctx, cancel := context.WithCancelCause(k.running)
	defer cancel(nil)
	defer k.config.Clock.AfterFunc((k.validity-k.config.Interval)/2, func() { cancel(os.ErrDeadlineExceeded) }).Stop()
	kept, err := k.config.Renew(ctx, keys)

	k.mu.Lock()
	defer k.mu.Unlock()
	if err == nil {
		k.extend(leases, kept, sent)
		k.renewBy(sent.Add(k.config.Interval))
	} else {
		k.renewBy(k.Now().Add(min(k.config.Interval/8, maxRetryPause)))
	}
	k.renewing = false
	k.setTimer()
}

// beginRenewal returns the leases to renew. If there are any, the caller has
// the only renewal in progress.
func (k *Keeper[K]) beginRenewal() (leases []*Lease[K], now time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now = k.Now()
	if k.renewing { // the timer was set again just as it fired
		return nil, now
	}
	k.due = time.Time{}
	for _, l := range k.live {
		if l.checkDeadline(now) {
			leases = append(leases, l)
		}
	}
	if len(leases) > 0 {
		k.renewing = true
		k.renewal.Add(1)
	}
	return leases, now
}

// extend records the store's answer. One that comes after a lease's deadline
// does not count: the store may have let the lease lapse and made it anew.
func (k *Keeper[K]) extend(asked []*Lease[K], kept []K, sent time.Time) {
	isKept := make(map[K]bool, len(kept))
	for _, key := range kept {
		isKept[key] = true
	}
	now := k.Now()
	for _, l := range asked {
		if !isKept[l.key] {
			l.end(k.config.Lost)
		} else if l.checkDeadline(now) {
			l.deadline = sent.Add(k.validity)
			l.timer.Reset(l.deadline.Sub(now))
		}
	}
}
