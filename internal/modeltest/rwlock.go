package modeltest

import "slices"

// An RWLock models a reader-writer lock as a list of requests. It is compared once
// every goroutine has settled, when nobody is waking up and so nobody can be passed.
type RWLock struct {
	Policy   string       // the name of a type in package rwlock
	Requests []*RWRequest // held or waiting, oldest first
}

// An RWRequest is one request in an [RWLock], and its real counterpart.
type RWRequest struct {
	Write, Held bool
	Real        Ticket
}

func (m *RWLock) first(write, held bool) *RWRequest {
	for _, r := range m.Requests {
		if r.Write == write && r.Held == held {
			return r
		}
	}
	return nil
}

// Count returns the number of writers or readers that hold or wait.
func (m *RWLock) Count(write, held bool) int {
	return Count(m.Requests, func(r *RWRequest) bool { return r.Write == write && r.Held == held })
}

// Waiting returns the number of requests that wait.
func (m *RWLock) Waiting() int { return m.Count(true, false) + m.Count(false, false) }

// MayRead reports whether a new reader would enter.
func (m *RWLock) MayRead() bool {
	return m.first(true, true) == nil && (m.Policy == "ReaderFirst" || m.first(true, false) == nil)
}

// MayWrite reports whether the first writer would enter.
func (m *RWLock) MayWrite() bool { return m.first(true, true) == nil && m.first(false, true) == nil }

func (m *RWLock) admitReaders() {
	for _, r := range m.Requests {
		r.Held = r.Held || !r.Write
	}
}

// Drop releases or cancels r.
func (m *RWLock) Drop(r *RWRequest) {
	endsWritersTurn := r == m.first(true, true) || r == m.first(true, false) && m.first(true, true) == nil
	m.Requests = slices.DeleteFunc(m.Requests, func(other *RWRequest) bool { return other == r })
	if m.Policy == "Fair" && endsWritersTurn {
		m.admitReaders()
	}
}

// Settle lets in whoever may enter.
func (m *RWLock) Settle() {
	if m.MayRead() {
		m.admitReaders()
	}
	if w := m.first(true, false); w != nil && m.MayWrite() {
		w.Held = true
	}
}
