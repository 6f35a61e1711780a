package inspect

import (
	"slices"
	"time"

	"github.com/braid/braid/internal/locktrace"
)

// TB is the part of [testing.TB] that [CheckReleased] needs.
type TB interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
}

// gracePeriod is the time that a test's goroutines get to finish after it.
const gracePeriod = time.Second

// CheckReleased records until the end of a test, and fails it if anything taken
// meanwhile is still held, or a ticket is still queued. Goroutines that are about
// to finish get a second to do so.
//
// Call it first, so that the test's other cleanups run before the check. It sees
// the whole process, so it does not suit tests that run in parallel with others.
func CheckReleased(t TB) {
	t.Helper()
	stop := Start()
	recorder := currentRecorder()
	began := recorder.Sequence()
	leaks := func() []locktrace.Record {
		return slices.DeleteFunc(recorder.Records(), func(r locktrace.Record) bool {
			return r.Sequence <= began || r.State == locktrace.Waiting && !r.Ticket
		})
	}
	t.Cleanup(func() {
		t.Helper()
		defer stop()
		left := leaks()
		for pause := gracePeriod >> 10; len(left) > 0 && pause <= gracePeriod/2; pause *= 2 {
			time.Sleep(pause)
			left = leaks()
		}
		if len(left) > 0 {
			t.Errorf("not released by the end of the test:\n%v", newReport(left, nil))
		}
	})
}
