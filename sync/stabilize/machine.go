package stabilize

import "time"

// Machine is one node of a message-passing algorithm. It knows each link by a
// port, a non-negative number that its driver chooses. Links are FIFO.
type Machine[M any] interface {
	// Connect reports a new link.
	Connect(port int)
	// Disconnect reports that a link, or the node behind it, is gone.
	Disconnect(port int)
	// Receive handles one message, which may hold any value at all.
	Receive(port int, m M)
	// Advance reports the time that has passed since it was last called.
	Advance(elapsed time.Duration)
}

// Send is how a machine hands a message to its driver. It must not block.
type Send[M any] func(port int, m M)

// due advances a repeating timer, and reports whether it fired.
func due(timer *time.Duration, elapsed, period time.Duration) bool {
	*timer += elapsed
	if *timer < period {
		return false
	}
	*timer %= period
	return true
}

// countDown advances a countdown, and reports whether it has just reached zero.
func countDown(left *time.Duration, elapsed time.Duration) bool {
	running := *left > 0
	*left = max(*left-elapsed, 0)
	return running && *left == 0
}

func must(ok bool, rule string) {
	if !ok {
		panic("stabilize: " + rule)
	}
}
