// Package graph applies the rules of [store.Batch] and [store.Result] for the
// stores that run in the crawler's own process. The PostgreSQL store has the same
// rules in SQL, and package storetest compares all of them with one reference.
package graph

import "github.com/braid/braid/crawler/store"

// A Node is the state of one URL, without the bulk of its record. Its ID is 0
// until it has been saved.
type Node struct {
	store.Task
	Failure                    store.Failure
	Queued, Unlisted, Excluded bool
}

// NewNode returns the node of a URL that is not known yet.
func NewNode(url string) Node { return Node{Task: store.Task{URL: url, Depth: store.NoDepth}} }

// Tally adds n to counts, or with a sign of -1 takes it away.
func (n *Node) Tally(counts *store.Counts, sign int) {
	if n.Queued {
		counts.Queued += sign
	}
	if n.Outcome != "" && !n.Unlisted && !n.Excluded {
		counts.Outcomes[n.Outcome] += sign
		if n.Failure != (store.Failure{}) {
			counts.Stale += sign
		}
	}
}

// NeedsReview reports whether [store.Session.Review] shows n.
func (n *Node) NeedsReview(below store.Detail) bool {
	return n.Depth != store.NoDepth && !n.Queued && !n.Excluded && n.Detail < below
}

// Page returns what n knows of its record.
func (n *Node) Page() store.Page {
	depth, checkOnly := store.SplitDepth(n.Depth)
	return store.Page{
		URL: n.URL, Depth: depth, CheckOnly: checkOnly, Sitemap: n.Sitemap, Outcome: n.Outcome,
		Inspected: n.Inspected, Unlisted: n.Unlisted, Failure: n.Failure,
	}
}

// Entry returns what [store.Reader.Lookup] says of n, but for IndexedAs.
func (n *Node) Entry(page store.Page) store.Entry {
	return store.Entry{Page: page, Known: n.ID != 0, Queued: n.Queued, Excluded: n.Excluded, Detail: n.Detail}
}

// Tables is where a store keeps the graph. The caller of [Commit] makes its
// changes atomic.
type Tables interface {
	// Peek is a quick Find that may know nothing. The true depth may be less than
	// the one it returns, and may be any if that is [store.NoDepth].
	Peek(url string) (id int64, depth int, ok bool)
	// Find returns [NewNode] for a URL that is not known.
	Find(url string) (Node, error)
	Load(id int64) (Node, error)
	// Save replaces old, as it was read, with n, and gives a new node its ID.
	Save(old Node, n *Node) error

	// SaveRecord replaces the bulk of n's record. links has the IDs of r's links,
	// and is valid during the call.
	SaveRecord(n *Node, r *store.Result, links []int64) error
	// FollowedLinks returns the links of a record, unless it is NoFollow.
	FollowedLinks(id int64) (links []int64, checkOnly store.LinkSet, err error)

	// AddSeed does nothing if the URL is a seed already.
	AddSeed(store.Seed) error
	// Forget deletes the bulk of n's record, and n from the seeds.
	Forget(n *Node) error
}
