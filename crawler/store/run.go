package store

import "time"

// A Run is a stretch of time in which a crawl had at least one worker. The worker
// that ends last says how the run ended.
type Run struct {
	State   RunState
	Cause   string    // as given to [Session.End]
	Started time.Time // kept to the millisecond
	Ended   time.Time // zero while it is Running; if its workers died, their last sign of life
}

// A RunState says whether a run is under way, or else how it ended. It is empty
// if the store has recorded no run.
type RunState string

// The states of a run.
const (
	Running     RunState = "running" // a worker is alive now
	Finished    RunState = "finished"
	Interrupted RunState = "interrupted" // stopped or killed
	Failed      RunState = "failed"
)
