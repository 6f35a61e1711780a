package pipeline

import (
	"slices"
	"sync"
)

// A sharedStream is a stream that several stages of a run read. Each reader opens it,
// and the last to do so starts it, in the innermost scope that they all are in.
// Every stage opens its inputs before it waits for an item, so all readers come.
type sharedStream struct {
	readers int

	mu          sync.Mutex
	fan         any // a *fanOut of the stream's type
	scope       *scope
	stops       []<-chan struct{} // those of all the readers
	failsAtOnce bool              // some reader does not defer failures
}

func (r *run) shareOf(n *node) *sharedStream { return r.shares[n.id] }

// sharesOf returns a sharedStream for each stream upstream of last that needs one.
func sharesOf(last *node) map[*node]*sharedStream {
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
	shares := map[*node]*sharedStream{}
	for i, n := range g.nodes {
		// A slice can be read again, at each reader's pace, so it cannot block a Zip.
		if readers[i] > 1 && (!n.inMemory || !zipped.has(n)) {
			shares[n.id] = &sharedStream{readers: readers[i]}
		}
	}
	return shares
}

// readShared is openBulk for one of the readers of a shared stream.
func (s Stream[T]) readShared(sc *scope, sh *sharedStream, emit bulkEmit[T]) error {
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
	sh.failsAtOnce = sh.failsAtOnce || sc.deferred == nil
	last := len(fan.queues) == sh.readers
	sh.mu.Unlock()

	if last {
		common := sh.scope.child()
		common.stops = sh.stops
		fan.start(common.stage(s.node), !sh.failsAtOnce, func(st *stage, writers []bulkEmit[T]) error {
			return s.produce(st.scope, toAll(st, writers))
		})
		fan.leave()
	}
	return fan.read(sc, q, emit)
}

// commonScope returns the innermost scope that a and b are both within.
func commonScope(a, b *scope) *scope {
	for ; ; a = a.outer {
		for sc := b; sc != nil; sc = sc.outer {
			if sc == a {
				return a
			}
		}
	}
}

// hasOtherReaders reports whether holding up n could hold up another stream.
func hasOtherReaders(r *run, n *node) bool {
	return n.within != nil || slices.ContainsFunc(graphOf(n).nodes, func(n *node) bool { return r.shareOf(n) != nil })
}
