package keyed

import (
	"sync"

	"github.com/braid/braid/internal/rwcore"
	"github.com/braid/braid/internal/waitq"
)

// RequestLock asks for a key for writing, without waiting for it.
func (l *Lock[K]) RequestLock(key K) *Ticket {
	return l.request("keyed.RequestLock", rwcore.Write, key)
}

// RequestRLock asks for a key for reading, without waiting for it.
func (l *Lock[K]) RequestRLock(key K) *Ticket {
	return l.request("keyed.RequestRLock", rwcore.Read, key)
}

// RequestLockAll asks for keys as [Lock.LockAll] does, without waiting for them.
// The ticket may hold some before it is ready.
func (l *Lock[K]) RequestLockAll(keys ...K) *Ticket {
	return l.request(requestLockAllCall, rwcore.Write, keys...)
}

// A lockRequest takes its keys one by one, in the order of LockAll. It has no
// goroutine, so whoever grants it one key goes on to ask for the next.
//
// That caller holds the mutex of the key that it granted, and then takes mu and
// the mutexes of later keys. release never holds mu together with another, so
// mutexes too are taken in one order.
type lockRequest[K comparable] struct {
	lock *Lock[K]
	keys []keyRequest[K]

	mu       sync.Mutex
	issued   int // keys that have been asked for; all but the last are held
	released bool
	ready    chan struct{} // nil unless it has had to wait
}

type keyRequest[K comparable] struct {
	entry *entry[K, keyLock]
	rwcore.Request
}

func (l *Lock[K]) request(call string, m rwcore.Mode, keys ...K) *Ticket {
	entries := l.pinAll(make([]*entry[K, keyLock], 0, fewKeys), keys)
	r := &lockRequest[K]{lock: l, keys: make([]keyRequest[K], len(entries))}
	for i, e := range entries {
		r.keys[i] = keyRequest[K]{e, rwcore.Request{Mode: m, Trace: l.trace(call, e, m, true)}}
	}
	t := &Ticket{request: r, ready: waitq.Closed()}
	if len(r.keys) == 1 { // there is no next key to go on to
		r.issued = 1
		r.keys[0].Issue(&entries[0].state.core, rwcore.Fair, nil)
		t.ready = r.keys[0].Ready()
		return t
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.advance() {
		r.ready = make(chan struct{})
		t.ready = r.ready
	}
	return t
}

// advance asks for further keys until one must be waited for, and reports whether
// all are held. It needs mu.
func (r *lockRequest[K]) advance() bool {
	for granted := r.granted; r.issued < len(r.keys); {
		next := &r.keys[r.issued]
		r.issued++
		if !next.Issue(&next.entry.state.core, rwcore.Fair, granted) {
			return false
		}
	}
	return true
}

// granted is called when the key that r was waiting for is granted.
func (r *lockRequest[K]) granted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.released && r.advance() {
		close(r.ready)
	}
}

func (r *lockRequest[K]) release() {
	r.mu.Lock()
	r.released = true // and so issued is final
	r.mu.Unlock()
	for i := range r.keys {
		if k := &r.keys[i]; i < r.issued {
			k.Release()
		} else {
			k.Trace.End()
		}
		r.lock.unpin(r.keys[i].entry)
	}
}
