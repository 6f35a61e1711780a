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

	// Remembered lists the settings that were taken from the store, as flags.
	Remembered []string

	// The rest is about this run alone.
	Recorded   int            // records committed
	Unchanged  int            // pages that a refresh found as they were
	Stale      int            // pages whose old copy was kept, as they could not be had
	Denied     int            // pages that asked for credentials, which may be missing or have expired
	Unselected int            // pages on which Config.Content matched nothing, and which are indexed whole
	Bytes      int64          // of bodies, decoded
	Skips      map[string]int // the URLs skipped, by cause
	InFlight   int            // requests
	Waiting    []HostWait     // sorted by host
	Busy       []HostRequests // sorted by host
	Limit      Limit          // what holds back the most hosts now; zero if nothing does
	Pipeline   pipeline.Snapshot
}

// HostRequests describes the requests in flight to one host.
type HostRequests struct {
	Host     string // empty for a folder
	Requests int
	Oldest   time.Time // when the first of them began
}

// A Limit is a reason why a request that is ready does not start.
type Limit struct {
	Reason  string  // such as "4 requests at a time to one host" or "Crawl-delay"
	Setting Setting // that lifts it: "workers", "per-host" or "delay"; empty if the site sets the pace
	Host    string  // empty if it holds back several
}

// A HostWait is a host that has work, and must be left alone for now.
type HostWait struct {
	Host   string
	Reason string // such as "Crawl-delay" or "429 Too Many Requests"
	Until  time.Time
}

// Status returns the state of the crawl. It makes no call to the store.
func (c *Crawler) Status() Status { return c.progress.snapshot() }
