package memory

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/store"
)

// tables implements [graph.Tables].
type tables struct {
	nodes  []*node // the one with ID 1 first
	byURL  map[string]*node
	seeds  []store.Seed // only ever appended to; a forgotten one is zero
	counts store.Counts
	queue  queue

	segments
	pending indexing.Buffer
}

type node struct {
	graph.Node
	host   *host
	record *record // nil without one; replaced, never changed
	seed   int     // its place in seeds, from 1
}

func (n *node) isSearchable() bool { return n.record != nil && n.record.searchable }

type record struct {
	page               store.Page // without Links
	links              []int64
	checkOnly          store.LinkSet
	follow, searchable bool
}

func newTables() *tables {
	t := &tables{byURL: map[string]*node{}}
	t.counts.Outcomes, t.queue.hosts, t.blocks = map[store.Outcome]int{}, map[string]*host{}, map[int64][][]byte{}
	t.pending.Write = t.add
	return t
}

func (t *tables) node(id int64) *node { return t.nodes[id-1] }

func (t *tables) Peek(url string) (id int64, depth int, ok bool) {
	if n := t.byURL[url]; n != nil {
		return n.ID, n.Depth, true
	}
	return 0, 0, false
}

func (t *tables) Find(url string) (graph.Node, error) {
	if n := t.byURL[url]; n != nil {
		return n.Node, nil
	}
	return graph.NewNode(url), nil
}

func (t *tables) Load(id int64) (graph.Node, error) { return t.node(id).Node, nil }

func (t *tables) Save(_ graph.Node, next *graph.Node) error {
	if next.ID == 0 {
		next.ID, next.URL = int64(len(t.nodes)+1), strings.Clone(next.URL) // it may be part of a longer string
		n := &node{host: t.queue.host(store.HostOf(next.URL))}
		t.nodes, t.byURL[next.URL] = append(t.nodes, n), n
	}
	t.change(t.node(next.ID), func(n *graph.Node) { *n = *next })
	return nil
}

// change edits a node, and keeps the counts and the queue in step.
func (t *tables) change(n *node, edit func(*graph.Node)) {
	wasQueued, depth := n.Queued, n.Depth
	t.tally(n, -1)
	edit(&n.Node)
	t.tally(n, +1)
	if n.Queued && (!wasQueued || n.Depth != depth) {
		t.queue.add(n)
	}
}

func (t *tables) tally(n *node, sign int) {
	n.Tally(&t.counts, sign)
	if n.Queued {
		n.host.queued += sign
		if !n.IsCheckOnly() {
			n.host.ordinary += sign
		}
	}
}

func (t *tables) SaveRecord(saved *graph.Node, r *store.Result, links []int64) error {
	n := t.node(saved.ID)
	if r.Index != nil || n.isSearchable() {
		t.pending.Put(n.ID, r.Index)
	}
	n.record = &record{page: r.Page, links: slices.Clone(links), checkOnly: r.CheckOnly, follow: !r.NoFollow, searchable: r.Index != nil}
	n.record.page.Links, n.record.page.Fetched = nil, r.Page.Fetched.Truncate(time.Second)
	if r.Budget != "" {
		n.host.spent[r.Budget]++
	}
	return nil
}

func (t *tables) FollowedLinks(id int64) ([]int64, store.LinkSet, error) {
	if r := t.node(id).record; r != nil && r.follow {
		return r.links, r.checkOnly, nil
	}
	return nil, nil, nil
}

func (t *tables) AddSeed(seed store.Seed) error {
	if t.byURL[seed.URL] == nil {
		if err := t.Save(graph.Node{}, new(graph.NewNode(seed.URL))); err != nil {
			return err
		}
	}
	if n := t.byURL[seed.URL]; n.seed == 0 {
		t.seeds = append(t.seeds, seed)
		n.seed = len(t.seeds)
	}
	return nil
}

func (t *tables) Forget(saved *graph.Node) error {
	n := t.node(saved.ID)
	if n.seed != 0 {
		t.seeds[n.seed-1] = store.Seed{}
	}
	if n.isSearchable() {
		t.pending.Put(n.ID, nil)
	}
	n.record, n.seed = nil, 0
	return nil
}

// seedsFrom returns the seeds but for the first so many ever added.
func (t *tables) seedsFrom(first int) (seeds []store.Seed) {
	for _, seed := range t.seeds[first:] {
		if seed.URL != "" {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

func (t *tables) copyCounts() store.Counts {
	counts := t.counts
	counts.Outcomes = maps.Clone(counts.Outcomes)
	maps.DeleteFunc(counts.Outcomes, func(_ store.Outcome, n int) bool { return n == 0 })
	return counts
}
