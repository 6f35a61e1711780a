package locktrace

import (
	"bytes"
	"runtime"
	"strconv"
)

// The runtime tells a goroutine's number and state only in the heading of its
// stack trace, such as "goroutine 7 [chan receive, 2 minutes]:".

// parseHeading returns 0 if line is not such a heading.
func parseHeading(line []byte) (id uint64, state []byte) {
	rest, ok := bytes.CutPrefix(line, []byte("goroutine "))
	if !ok {
		return 0, nil
	}
	number, rest, _ := bytes.Cut(rest, []byte(" "))
	id, err := strconv.ParseUint(string(number), 10, 64)
	if err != nil {
		return 0, nil
	}
	_, state, _ = bytes.Cut(rest, []byte("["))
	return id, state
}

func goroutineID() uint64 {
	var heading [32]byte
	id, _ := parseHeading(heading[:runtime.Stack(heading[:], false)])
	return id
}

// Receiving returns the goroutines that are blocked in a select or a channel
// receive. It stops the program for as long as a dump of all stacks takes.
func Receiving() map[uint64]bool {
	dump := make([]byte, runtime.NumGoroutine()<<10)
	for {
		if n := runtime.Stack(dump, true); n < len(dump) {
			dump = dump[:n]
			break
		}
		dump = make([]byte, 4*len(dump))
	}
	receiving := map[uint64]bool{}
	for line := range bytes.Lines(dump) {
		if id, state := parseHeading(line); bytes.HasPrefix(state, []byte("select")) || bytes.HasPrefix(state, []byte("chan receive")) {
			receiving[id] = true
		}
	}
	return receiving
}
