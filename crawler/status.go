package crawler

import (
	"time"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
)

// Status is a view of a crawl, live while it runs and final afterwards.
type Status struct {
	Running bool
	Elapsed time.Duration

	// Counts covers the whole store: earlier runs and other workers too.
	store.Counts

	// The rest is about this run alone.
	Recorded  int            // records committed
	Unchanged int            // pages that a refresh found as they were
	Stale     int            // pages whose old copy was kept, as they could not be had
	Bytes     int64          // of bodies, decoded
	Skips     map[string]int // the URLs skipped, by cause
	InFlight  int            // requests
	Waiting   []HostWait     // sorted by host
	Pipeline  pipeline.Snapshot
}

// A HostWait is a host that has work, and must be left alone for now.
type HostWait struct {
	Host   string
	Reason string // such as "Crawl-delay" or "429 Too Many Requests"
	Until  time.Time
}
