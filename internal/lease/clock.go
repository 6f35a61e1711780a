package lease

import "time"

// A Clock is a keeper's only source of time.
type Clock interface {
	Now() time.Time
	// AfterFunc is like [time.AfterFunc]. It must not call f before it returns.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is the part of [time.Timer] that a keeper needs.
type Timer interface {
	Reset(d time.Duration) bool
	Stop() bool
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
