package pipeline

import (
	"slices"
	"sync"
)

// A share is a stream that several stages of a run read. Each reader opens it,
// and the last to do so starts it, in the innermost scope that they all are in.
// Every stage opens its inputs before it waits for an item, so all readers come.
type share struct {
	readers int

	mu    sync.Mutex
	fan   any // a *fanOut of the stream's type
	scope *scope
	stops []<-chan struct{} // of any reader
	eager bool              // some reader does not defer failures
}

func (r *run) shareOf(n *node) *share { return r.shares[n.id] }

// sharesOf returns a share for each stream upstream of last that needs one.
func sharesOf(last *node) map[*node]*share {
	if !last.joins {
		return nil
	}
	g := graphOf(last)
	readers := make([]int, len(g.nodes))
	var zips []*node
	for _, n := range g.nodes {
		for _, in := range n.inputs {
			readers[g.id(in)]++
		}
		if n.kind == "Zip" {
			zips = append(zips, n)
		}
	}
	zipped := graphOf(zips...)
	shares := map[*node]*share{}
	for i, n := range g.nodes {
		// A slice can be read again, at each reader's pace, so it cannot block a Zip.
		if readers[i] > 1 && (!n.inMemory || !zipped.has(n)) {
			shares[n.id] = &share{readers: readers[i]}
		}
	}
	return shares
}

func (s Stream[T]) readShared(sc *scope, sh *share, emit bulkEmit[T]) error {
	sh.mu.Lock()
	fan, _ := sh.fan.(*fanOut[T])
	if fan == nil {
		fan = new(fanOut[T])
		fan.reading.Add(1) // until it has started
		sh.fan, sh.scope = fan, sc
	}
	q := fan.addReader(&stage{scope: sc})
	sh.scope = commonScope(sh.scope, sc)
	sh.stops = union(union(sh.stops, sc.stops), s.node.stops)
	sh.eager = sh.eager || sc.deferred == nil
	last := len(fan.queues) == sh.readers
	sh.mu.Unlock()

	if last {
		common := sh.scope.child()
		common.stops = sh.stops
		fan.start(common.stage(s.node), !sh.eager, func(st *stage, writers []bulkEmit[T]) error {
			return s.produce(st.scope, toAll(st, writers))
		})
		fan.leave()
	}
	return fan.read(sc, q, emit)
}

func commonScope(a, b *scope) *scope {
	for ; ; a = a.outer {
		for sc := b; sc != nil; sc = sc.outer {
			if sc == a {
				return a
			}
		}
	}
}

// checkSharing refuses a stage with several inputs if the streams that they
// have in common could deadlock the run or leave its items unfinished.
func checkSharing(last *node) {
	if !last.hasCuts {
		return
	}
	g := graphOf(last)
	checkZips(last, g)
	for _, n := range g.nodes {
		if n.cuts && n.tracked && n.id != last.id {
			upstream := graphOf(n)
			check(!readsAround(last, n, upstream, map[*node]bool{}), last.kind,
				"one input reads a tracked stream through "+n.kind+" and another does not; "+
					"as in a branch of Tee, the items after the cut would never finish")
		}
	}
}

// readsAround reports whether n reads any tracked stage of upstream other than through cut.
func readsAround(n, cut *node, upstream graph, seen map[*node]bool) bool {
	if n.id == cut.id || !n.tracked || seen[n.id] {
		return false
	}
	seen[n.id] = true
	return upstream.has(n) || slices.ContainsFunc(n.inputs, func(in *node) bool { return readsAround(in, cut, upstream, seen) })
}

// checkZips looks for a circle of waits. A Zip holds up either input while it
// waits for the other, and a shared stream holds up all its readers while one is
// held up. So each Zip ties the pace of all the stages upstream of it, and must
// not wait for two inputs that are tied already.
func checkZips(last *node, g graph) {
	ties := make([]int, len(g.nodes)) // stages that are tied have the same number, other than zero
	for i, zip := range g.nodes {
		if zip.kind != "Zip" {
			continue
		}
		var sides [2]map[int]bool // the ties that each input is part of
		for side, in := range zip.inputs {
			sides[side] = map[int]bool{}
			for _, n := range graphOf(in).nodes {
				if id := g.id(n); !n.inMemory {
					if ties[id] == 0 {
						ties[id] = id + 1
					}
					sides[side][ties[id]] = true
				}
			}
		}
		for id, tie := range ties {
			check(!sides[0][tie] || !sides[1][tie], last.kind,
				"the inputs of a Zip depend on the same stream, and one could wait for the other forever; "+
					"use Tee to give each item to several stages, or Map to make both halves of a pair")
			if sides[0][tie] || sides[1][tie] {
				ties[id] = i + 1
			}
		}
	}
}
