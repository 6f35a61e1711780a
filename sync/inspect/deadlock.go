package inspect

import (
	"slices"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/scc"
)

// Deadlocks are found by reducing the graph of holds and waits. Every waiting
// goroutine starts as stuck. One whose wait could be granted, if all who are not
// stuck released what they hold, is stuck no longer, and so on until nothing changes.
// The circles among those left are the deadlocks.
//
// A wait is compared with the size of its pool, not with its recorded holds, so
// units taken before recording began count as ones that may yet come back.

// A stuck goroutine's edges lead to the pools that it lacks units of, and the
// goroutines that it queues behind.
type goroutine struct {
	scc.Node
	stuck bool
	waits []*wait
	holds map[*pool]int64
	heads []*pool // whose head is a wait of this goroutine
}

// A pool's edges lead to its stuck holders.
type pool struct {
	scc.Node
	size  int64
	stuck int64 // units that stuck goroutines hold
	waits []*wait
	head  *wait // the wait that the others cannot pass, if any
}

type wait struct {
	*locktrace.Record
	by           *goroutine
	pool, parent *pool // either may be nil
}

type graph struct {
	goroutines map[uint64]*goroutine
	pools      map[any]*pool
}

// findDeadlocks returns the waits and holds of each deadlock among records, which
// are oldest first. selecting tells whether a goroutine whose only waits are
// tickets is blocked.
func findDeadlocks(records []locktrace.Record, selecting func(goroutine uint64) bool) [][]*locktrace.Record {
	g := graph{map[uint64]*goroutine{}, map[any]*pool{}}
	for i := range records {
		g.add(&records[i])
	}
	for id, gr := range g.goroutines {
		gr.assumeStuck(selecting(id))
	}
	g.reduce()
	g.link()
	return g.circles(records)
}

func (g graph) add(r *locktrace.Record) {
	by := g.goroutines[r.Goroutine]
	if by == nil {
		by = &goroutine{holds: map[*pool]int64{}}
		g.goroutines[r.Goroutine] = by
	}
	w := &wait{r, by, g.pool(r.Pool), g.pool(r.Parent)}
	if r.State == locktrace.Waiting {
		by.waits = append(by.waits, w)
	}
	for _, p := range w.pools() {
		if r.State == locktrace.Held {
			by.holds[p] += r.Units
			continue
		}
		p.waits = append(p.waits, w)
		strict := p == w.pool && r.Strict || p == w.parent && r.StrictInParent
		if strict && p.head == nil && r.Units <= p.size {
			p.head, by.heads = w, append(by.heads, p)
		}
	}
}

func (g graph) pool(described locktrace.Pool) *pool {
	p := g.pools[described.ID]
	if p == nil && described.ID != nil {
		p = &pool{size: locktrace.Whole}
		if described.Size != nil {
			p.size = described.Size()
		}
		g.pools[described.ID] = p
	}
	return p
}

func (w *wait) pools() []*pool {
	return slices.DeleteFunc([]*pool{w.pool, w.parent}, func(p *pool) bool { return p == nil })
}

// assumeStuck marks g as stuck if it is blocked at all, and keeps only the waits
// that could end that: its blocking call, or else the tickets of its select.
func (g *goroutine) assumeStuck(selecting bool) {
	if i := slices.IndexFunc(g.waits, func(w *wait) bool { return !w.Ticket }); i >= 0 {
		g.waits = g.waits[i : i+1]
	} else if len(g.waits) == 0 || !selecting {
		return
	}
	g.stuck = true
	for p, units := range g.holds {
		p.stuck += units
	}
}

// lacks reports whether stuck goroutines, not only its own, hold units of p that
// w needs. A request above the size waits for growth, not for them.
func (w *wait) lacks(p *pool) bool {
	return w.Units <= p.size && w.Units > p.size-p.stuck && p.stuck > w.by.holds[p]
}

// isHeldBack reports whether w could have its units of p, were it not behind another
// stuck goroutine's wait that lacks its own.
func (w *wait) isHeldBack(p *pool) bool {
	head := p.head
	behind := head != nil && head.by != w.by && (p == w.parent || w.BehindStrict || head.Sequence < w.Sequence)
	return behind && w.Units <= p.size-p.stuck && head.by.stuck && head.lacks(p)
}

// blockers returns the pools and goroutines that keep w from being granted.
func (w *wait) blockers() (nodes []*scc.Node) {
	for _, p := range w.pools() {
		if w.lacks(p) {
			nodes = append(nodes, &p.Node)
		} else if w.isHeldBack(p) {
			nodes = append(nodes, &p.head.by.Node)
		}
	}
	return nodes
}

// reduce frees goroutines until only the stuck are left. It goes in rounds, so that
// the waits of a pool are looked at again once, however many holders were freed.
func (g graph) reduce() {
	suspects := map[*goroutine]bool{}
	for _, gr := range g.goroutines {
		suspects[gr] = true
	}
	for len(suspects) > 0 {
		changed := map[*pool]bool{}
		for gr := range suspects {
			if gr.stuck && slices.ContainsFunc(gr.waits, func(w *wait) bool { return w.blockers() == nil }) {
				gr.free(changed)
			}
		}
		suspects = map[*goroutine]bool{}
		for p := range changed {
			for _, w := range p.waits {
				suspects[w.by] = true
			}
		}
	}
}

// free marks g as not stuck, and adds the pools that this may open to changed.
func (g *goroutine) free(changed map[*pool]bool) {
	g.stuck = false
	for p, units := range g.holds {
		p.stuck -= units
		changed[p] = true
	}
	for _, p := range g.heads {
		changed[p] = true
	}
}

// link gives the nodes their edges.
func (g graph) link() {
	for _, gr := range g.goroutines {
		if !gr.stuck {
			continue
		}
		for _, w := range gr.waits {
			gr.Edges = append(gr.Edges, w.blockers()...)
		}
		for p := range gr.holds {
			p.Edges = append(p.Edges, &gr.Node)
		}
	}
}

// circles groups the records by the circle of two or more goroutines that they
// are part of, and drops the rest.
func (g graph) circles(records []locktrace.Record) (circles [][]*locktrace.Record) {
	var search scc.Search
	members := map[int]int{} // by component
	for _, gr := range g.goroutines {
		search.Visit(&gr.Node)
		members[gr.Component]++
	}
	position := map[int]int{} // in circles, by component
	for i := range records {
		r := &records[i]
		by := g.goroutines[r.Goroutine]
		inCircle := func(p *pool) bool { return p != nil && p.Component == by.Component }
		switch {
		case members[by.Component] < 2:
			continue
		case r.State == locktrace.Held && !inCircle(g.pool(r.Pool)) && !inCircle(g.pool(r.Parent)):
			continue
		case r.State == locktrace.Waiting && r.Ticket && !by.waits[0].Ticket:
			continue
		}
		if _, ok := position[by.Component]; !ok {
			position[by.Component], circles = len(circles), append(circles, nil)
		}
		circle := &circles[position[by.Component]]
		*circle = append(*circle, r)
	}
	return circles
}
