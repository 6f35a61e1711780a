package inspect

import (
	"runtime"
	"runtime/pprof"
)

var (
	holdProfile = profile{pprof.NewProfile("braid.holds")}
	waitProfile = profile{pprof.NewProfile("braid.waits")}
)

// A profile's stacks begin at the method of the primitive that was called.
type profile struct{ *pprof.Profile }

// Add records value with the current stack.
func (p profile) Add(value any) {
	var stack [32]uintptr
	callers := stack[:runtime.Callers(2, stack[:])] // without Callers and this method
	inside := 0
	for inside < len(callers) && isPrimitive(runtime.FuncForPC(callers[inside]-1).Name()) {
		inside++
	}
	p.Profile.Add(value, 1+inside) // without itself, this method, and all but one of those
}
