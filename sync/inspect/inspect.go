// Package inspect tells why a program that uses Braid's in-process primitives is
// stuck: who holds what, from which line and for how long, who waits, and which
// waits form a deadlock.
//
// Recording can be switched on and off in a running program. It covers the calls
// made from [Start] until its stop function, and adds some microseconds to each.
// It also orders them for the race detector, which may then miss a race.
//
// Importing the package adds two profiles to runtime/pprof, "braid.holds" and
// "braid.waits". They have the whole stack of each hold and wait, and are empty
// while nothing is recorded. A ticket is in the first from its request on.
package inspect

import (
	"runtime/pprof"
	"sync"

	"github.com/braid/braid/internal/locktrace"
)

var (
	holdProfile = pprof.NewProfile("braid.holds")
	waitProfile = pprof.NewProfile("braid.waits")
)

var recording struct {
	sync.Mutex
	starts   int                 // that have not been stopped
	recorder *locktrace.Recorder // nil while there are none
}

// Start begins to record. Calls may overlap: recording goes on until each has been
// stopped, and all is then forgotten. Calling stop again does nothing.
func Start() (stop func()) {
	recording.Lock()
	defer recording.Unlock()
	if recording.starts++; recording.starts == 1 {
		recording.recorder = locktrace.Start(holdProfile, waitProfile)
	}
	return sync.OnceFunc(func() {
		recording.Lock()
		defer recording.Unlock()
		if recording.starts--; recording.starts == 0 {
			recording.recorder.Stop()
			recording.recorder = nil
		}
	})
}

func currentRecorder() *locktrace.Recorder {
	recording.Lock()
	defer recording.Unlock()
	return recording.recorder
}

// Snapshot reports the holds, waits and deadlocks of this instant. The report is
// empty while nothing is being recorded.
//
// If tickets seem to form a deadlock, it briefly stops the program to see whether
// their goroutines are blocked, as a dump of all goroutines would.
func Snapshot() Report {
	recorder := currentRecorder()
	if recorder == nil {
		return Report{}
	}
	records := recorder.Records()
	circles := findDeadlocks(records, func(uint64) bool { return true })
	if anyWaitsOnTicket(circles) {
		// A goroutine counts only if it was blocked after its last record was made.
		before := recorder.Sequence()
		receiving := locktrace.Receiving()
		records = recorder.Records()
		for _, r := range records {
			if r.Sequence > before {
				delete(receiving, r.Goroutine)
			}
		}
		circles = findDeadlocks(records, func(id uint64) bool { return receiving[id] })
	}
	return newReport(records, circles)
}

func anyWaitsOnTicket(circles [][]*locktrace.Record) bool {
	for _, circle := range circles {
		for _, r := range circle {
			if r.Ticket && r.State == locktrace.Waiting {
				return true
			}
		}
	}
	return false
}
