// Package account says how a crawl stands, in words for people: its state, what
// it left out, what holds it back, and what became of any one URL. The command
// and the browser pages both show this account, so they cannot disagree.
package account

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/crawler/store"
)

// A State sums up a crawl in a word or two.
type State string

// The states of a crawl.
const (
	NotStarted  State = "not started"
	Running     State = "running"     // in this process or another
	Finished    State = "finished"    // with no gaps
	Incomplete  State = "incomplete"  // it ran to its end, and has gaps
	Interrupted State = "interrupted" // stopped or killed
	Failed      State = "failed"
)

// An Account describes a crawl as a whole, over all its runs and workers.
type Account struct {
	State State
	Cause string // why it Failed

	// These are of the latest run, and zero if the store has not recorded them.
	Started, Ended time.Time

	store.Counts
	Seeds []string // those that users gave, oldest first
	Gaps  []Gap    // other than Cause; empty while it is Running
}

// Duration returns how long the latest run took, or has taken so far.
func (a Account) Duration() time.Duration {
	switch {
	case a.Started.IsZero():
		return 0
	case a.State == Running:
		return time.Since(a.Started)
	}
	return max(a.Ended.Sub(a.Started), 0)
}

// A Reader gives the account of the crawl in a store. It remembers what is slow
// to work out until the crawl changes, so it can be polled. It is safe for
// concurrent use. Its results share memory, and must not be modified.
type Reader struct {
	store store.Reader
	gaps  memo[seedsAndGaps]
	links memo[*Links]
}

// NewReader returns a Reader for crawl.
func NewReader(crawl store.Reader) *Reader { return &Reader{store: crawl} }

// Account returns the present account.
func (r *Reader) Account(ctx context.Context) (Account, error) {
	// The run is read first, so that one which has ended comes with its final counts.
	run, err := r.store.LatestRun(ctx)
	if err != nil {
		return Account{}, err
	}
	counts, err := r.store.Counts(ctx)
	if err != nil {
		return Account{}, err
	}
	found, err := r.gaps.get(ctx, run, func(ctx context.Context) (seedsAndGaps, error) { return r.readSeedsAndGaps(ctx, run, counts) })
	if err != nil {
		return Account{}, err
	}
	a := Account{Started: run.Started, Ended: run.Ended, Counts: counts, Seeds: found.seeds, Gaps: found.gaps}
	switch {
	case run.State == store.Running:
		a.State = Running
	case run.State == store.Failed:
		a.State, a.Cause = Failed, run.Cause
		a.Gaps = slices.DeleteFunc(slices.Clone(a.Gaps), func(gap Gap) bool { return gap.Seed != "" && strings.Contains(a.Cause, gap.Seed+": ") })
	case run.State == store.Interrupted, run.State == "" && counts.Queued > 0:
		a.State = Interrupted
	case len(a.Seeds) == 0:
		a.State = NotStarted
	case len(a.Gaps) > 0:
		a.State = Incomplete
	default:
		a.State = Finished
	}
	return a, nil
}
