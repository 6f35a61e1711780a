package pipeline

import (
	"path"
	"runtime"
	"strings"
)

// inspectCallers reports whether this goroutine is a pool's worker, and whether the
// code between that and the pause may hold something, such as a connection or
// units of a semaphore. If new jobs then took every worker and waited for the
// same thing, the paused job could never resume and let go of it. Only this
// package's wrappers, Weighted aside, are known to hold nothing.
//
// Only the stack can tell. A wrapper gets the same context whether the pool called
// it or the user's code did, even on another goroutine, and a Func has no room for
// a mark. A stack that is not recognised costs speed only: the pause keeps its worker.
func inspectCallers() (onWorker, mayHold bool) {
	pcs := make([]uintptr, 256)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	self, more := frames.Next()
	for more {
		var frame runtime.Frame
		frame, more = frames.Next()
		// By its file, since an inlined wrapper's closure is named after its caller.
		own := path.Dir(frame.File) == path.Dir(self.File) && !strings.HasSuffix(frame.File, "_test.go")
		if own && strings.HasSuffix(frame.Function, ").work") {
			return true, mayHold
		}
		mayHold = mayHold || !own || strings.Contains(frame.Function, "Weighted")
	}
	return false, mayHold
}
