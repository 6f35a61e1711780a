package pipeline

import (
	"sync"
	"sync/atomic"
)

// A queueMutex is a mutex that can be told to spin for about a microsecond before
// it sleeps.
//
// A sync.Mutex spins only if no other goroutine is waiting for its processor, and
// in a pipeline one usually is. The sleeper is then woken behind the goroutine that
// unlocks, and its own processor may idle a hundred times as long as the lock was held.
//
// Spinning pays only while each turn of the lock moves many items. Goroutines that
// lock for every item are quicker when they take turns on one processor.
type queueMutex struct {
	sync.Mutex
	spins atomic.Bool
}

const lockTries = 2000

func (m *queueMutex) Lock() {
	if !m.TryLock() {
		m.lockContended()
	}
}

func (m *queueMutex) lockContended() {
	if m.spins.Load() {
		for range lockTries {
			if m.TryLock() {
				return
			}
		}
	}
	m.Mutex.Lock()
}

func (m *queueMutex) setSpinning(on bool) {
	if m.spins.Load() != on {
		m.spins.Store(on)
	}
}
