package account

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/pipeline"
)

// Visited returns how many URLs a run has dealt with, skipped ones aside.
func Visited(s crawler.Status) int {
	n := s.Recorded + s.Unchanged + s.Stale
	for _, skipped := range s.Skips {
		n -= skipped
	}
	return max(n, 0)
}

// Limit words what holds a running crawl back, as in "--delay (a pause of 1s
// between requests)" or "example.org (Crawl-delay)". It is empty if nothing does
// but the speed of its own stages.
func Limit(s crawler.Status) string {
	switch {
	case !s.Running || s.Limit.Reason == "" || isBackedUp(s.Pipeline):
		return ""
	case s.Limit.Setting == "":
		return cmp.Or(s.Limit.Host, "the sites") + " (" + s.Limit.Reason + ")"
	}
	return "--" + string(s.Limit.Setting) + " (" + s.Limit.Reason + ")"
}

// isBackedUp reports whether a stage after the requests is working nearly all the
// time. Requests then pile up against their limits, which are not to blame.
func isBackedUp(snapshot pipeline.Snapshot) bool {
	stage, found := snapshot.Bottleneck()
	return found && stage.Name != "retrieve" && stage.Busy/time.Duration(max(stage.Workers, 1)) > snapshot.Elapsed*3/4
}

// A Wait is a host for which a running crawl is waiting.
type Wait struct {
	Host   string        // "files" for a folder
	For    string        // such as "2 requests in flight, the oldest for 12s"
	Length time.Duration // the age of its oldest request, or what is left of its pause
}

// Waits returns the hosts that have requests in flight or are paused, the
// longest wait first.
func Waits(s crawler.Status) []Wait {
	byHost := map[string]Wait{}
	add := func(host string, length time.Duration, what string) {
		w := byHost[host]
		byHost[host] = Wait{cmp.Or(host, "files"), strings.TrimPrefix(w.For+"; "+what, "; "), max(w.Length, length)}
	}
	for _, host := range s.Busy {
		age, oldest := time.Since(host.Oldest), ", the oldest for "
		if host.Requests == 1 {
			oldest = " for "
		}
		add(host.Host, age, human.Count(host.Requests, "request")+" in flight"+oldest+human.Duration(age))
	}
	for _, host := range s.Waiting {
		left := time.Until(host.Until)
		add(host.Host, left, host.Reason+", next request in "+human.Duration(left))
	}
	// Waits under a second keep the order of their names, so that a list stays still.
	return slices.SortedFunc(maps.Values(byHost), func(a, b Wait) int {
		return cmp.Or(cmp.Compare(b.Length.Truncate(time.Second), a.Length.Truncate(time.Second)), cmp.Compare(a.Host, b.Host))
	})
}
