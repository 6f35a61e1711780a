package locktrace

import (
	"runtime"
	"strconv"
	"strings"
)

// A Goroutine is what the runtime tells of one only in its stack trace:
//
//	goroutine 7 [chan receive, 2 minutes]:
//	main.serve.func1()
//		/app/main.go:12 +0x25
//	created by main.serve in goroutine 1
//		/app/main.go:10 +0x1d
type Goroutine struct {
	ID        uint64
	Receiving bool   // it is blocked in a select or a channel receive
	Parent    uint64 // that started it, or 0
	trace     string
}

// StartedIn reports whether g was started by a go statement in the named function,
// or is running one of that function's closures.
func (g Goroutine) StartedIn(function string) bool {
	return strings.Contains(g.trace, "\ncreated by "+function+" ") || strings.Contains(g.trace, "\n"+function+".")
}

// Goroutines returns all that exist. It stops the program for as long as a dump
// of all stacks takes.
func Goroutines() (all []Goroutine) {
	for trace := range strings.SplitSeq(dump(runtime.NumGoroutine()<<10, true), "\n\n") {
		all = append(all, parseTrace(trace))
	}
	return all
}

func goroutineID() uint64 {
	var heading [32]byte
	return numberAfter(string(heading[:runtime.Stack(heading[:], false)]), "goroutine ")
}

func parentID() uint64 { return parseTrace(dump(4<<10, false)).Parent }

func dump(likelySize int, all bool) string {
	for size := likelySize; ; size *= 4 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, all); n < size {
			return string(buf[:n])
		}
	}
}

func parseTrace(trace string) Goroutine {
	_, state, _ := strings.Cut(trace, "[")
	_, origin, _ := strings.Cut(trace, "\ncreated by ")
	return Goroutine{
		ID:        numberAfter(trace, "goroutine "),
		Receiving: strings.HasPrefix(state, "select") || strings.HasPrefix(state, "chan receive"),
		Parent:    numberAfter(origin, " in goroutine "),
		trace:     trace,
	}
}

// numberAfter returns the number that follows the first label in s, or 0.
func numberAfter(s, label string) uint64 {
	_, s, _ = strings.Cut(s, label)
	if end := strings.IndexAny(s, " \n"); end >= 0 {
		s = s[:end]
	}
	n, _ := strconv.ParseUint(s, 10, 64)
	return n
}
