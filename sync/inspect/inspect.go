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
	"slices"
	"sync"

	"github.com/braid/braid/internal/locktrace"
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
// If tickets, or loops that may hand their holds on, seem to form a deadlock, it
// briefly stops the program to look at the goroutines, as a dump of them all would.
func Snapshot() Report {
	recorder := currentRecorder()
	if recorder == nil {
		return Report{}
	}
	records := recorder.Records()
	circles := findDeadlocks(records, func(uint64) bool { return true })
	if slices.ContainsFunc(circles, isDoubtful) {
		records, circles = confirmDeadlocks(recorder)
	}
	return newReport(records, circles)
}

// isDoubtful reports whether the records alone cannot show that a circle is stuck.
func isDoubtful(circle []*locktrace.Record) bool {
	waitingTicket := func(r *locktrace.Record) bool { return r.Ticket && r.State == locktrace.Waiting }
	return slices.ContainsFunc(circle, waitingTicket) || anyRepeats(circle)
}

// confirmDeadlocks finds the deadlocks again, with the help of a goroutine dump.
func confirmDeadlocks(recorder *locktrace.Recorder) ([]locktrace.Record, [][]*locktrace.Record) {
	before := recorder.Sequence()
	goroutines := locktrace.Goroutines()
	records := recorder.Records()

	receiving, moved := map[uint64]bool{}, map[uint64]bool{}
	for _, g := range goroutines {
		receiving[g.ID] = g.Receiving
	}
	for i := range records {
		if records[i].Sequence > before {
			moved[records[i].Goroutine] = true
		}
	}
	// The dump says nothing of a goroutine that has moved since, so that counts as running.
	settled := slices.DeleteFunc(withoutHandOffs(records, goroutines), func(r locktrace.Record) bool { return moved[r.Goroutine] })
	return records, findDeadlocks(settled, func(id uint64) bool { return receiving[id] })
}
