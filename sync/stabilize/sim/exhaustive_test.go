package sim

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// everyChoice calls try once for each sequence of choices that try can make.
func everyChoice(try func(Choose)) {
	type digit struct{ value, base int }
	var odometer []digit
	for {
		at := 0
		try(func(n int) int {
			if at++; at > len(odometer) {
				odometer = append(odometer, digit{0, n})
			}
			return odometer[at-1].value
		})
		for at > 0 && odometer[at-1].value == odometer[at-1].base-1 {
			at--
		}
		if at == 0 {
			return
		}
		odometer = odometer[:at]
		odometer[at-1].value++
	}
}

// fromEveryState stabilizes a system from each state that corrupt can produce,
// under one random schedule each. Without -full it takes one state in stride.
func fromEveryState[S System](t *testing.T, stride int, build func(Options) S, corrupt func(S, int, Choose)) {
	if *full {
		stride = 1
	}
	states, scratch := 0, build(Options{})
	everyChoice(func(choose Choose) {
		s, chosen := scratch, states%stride == 0
		if chosen {
			s = build(Options{Seed: uint64(states), Scheduler: schedulers[states/stride%3]})
		}
		for node := range s.Size() {
			corrupt(s, node, choose)
		}
		if states++; chosen {
			_, err := Stabilize(s, patience, 20)
			require.NoError(t, err)
		}
	})
	t.Logf("1 in %d of %d states", stride, states)
}

func TestSmallestSystemsStabilizeFromEveryState(t *testing.T) {
	t.Run("exclusion", func(t *testing.T) {
		fromEveryState(t, 199, func(o Options) *Exclusion { return NewExclusion(Complete(2), Load{1, 1}, 2, o) }, (*Exclusion).Corrupt)
	})
	// The composed machines have too many states. Each state of their tree
	// layer is tried, under a random state of the rest.
	t.Run("network", func(t *testing.T) {
		fromEveryState(t, 19, func(o Options) *Network { return NewNetwork(Complete(2), Load{1, 1}, o) },
			func(n *Network, node int, choose Choose) {
				n.Corrupt(node, n.rng.IntN)
				n.corruptTree(node, choose)
			})
	})
	t.Run("leased", func(t *testing.T) {
		fromEveryState(t, 53, func(o Options) *Leased { return NewLeased(Complete(2), Load{1, 1}, o) },
			func(l *Leased, node int, choose Choose) {
				l.Corrupt(node, l.rng.IntN)
				l.corruptTree(node, choose)
			})
	})
}

// stateGraph is everything that can happen, from a set of starting states.
type stateGraph struct {
	index  map[string]int
	states []string
	from   [][]int32 // each state's predecessors
}

func (g *stateGraph) add(state string) int {
	i, seen := g.index[state]
	if !seen {
		i = len(g.states)
		g.index[state], g.states, g.from = i, append(g.states, state), append(g.from, nil)
	}
	return i
}

func explore(starts []string, next func(state string) []string) *stateGraph {
	g := &stateGraph{index: map[string]int{}}
	for _, s := range starts {
		g.add(s)
	}
	for i := 0; i < len(g.states); i++ {
		for _, s := range next(g.states[i]) {
			j := g.add(s)
			g.from[j] = append(g.from[j], int32(i))
		}
	}
	return g
}

// leadingTo marks the states from which some schedule reaches a target.
func (g *stateGraph) leadingTo(target func(i int) bool) []bool {
	marked := make([]bool, len(g.states))
	var queue []int32
	for i := range marked {
		if marked[i] = target(i); marked[i] {
			queue = append(queue, int32(i))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, i := range g.from[queue[0]] {
			if !marked[i] {
				marked[i], queue = true, append(queue, i)
			}
		}
	}
	return marked
}

// stabilizes checks that from every state there is a way to one that no
// schedule can lead out of good. It returns which states can still go bad.
func (g *stateGraph) stabilizes(t *testing.T, good func(state string) bool) (atRisk []bool) {
	atRisk = g.leadingTo(func(i int) bool { return !good(g.states[i]) })
	if i := slices.Index(g.leadingTo(func(i int) bool { return !atRisk[i] }), false); i >= 0 {
		t.Fatalf("state %v is a trap", []byte(g.states[i]))
	}
	return atRisk
}

// everySchedule checks a shared-memory system: all its states, and every
// subset of the nodes that can move.
func everySchedule[N reader[N]](t *testing.T, s System, m *memory[N]) {
	var starts []string
	known := map[string][]N{}
	save := func(nodes []N) string {
		key := fmt.Sprint(nodes)
		known[key] = slices.Clone(nodes)
		return key
	}
	everyChoice(func(choose Choose) {
		for node := range s.Size() {
			s.Corrupt(node, choose)
		}
		starts = append(starts, save(m.Nodes))
	})
	g := explore(starts, func(state string) (next []string) {
		copy(m.Nodes, known[state])
		enabled := m.enabled()
		for subset := 1; subset < 1<<len(enabled); subset++ {
			after := slices.Clone(m.Nodes)
			for rest := uint(subset); rest != 0; rest &= rest - 1 {
				i := enabled[bits.TrailingZeros(rest)]
				after[i] = m.Nodes[i].Step(m.reads(i))
			}
			next = append(next, save(after))
		}
		return next
	})
	legitimate := func(state string) bool {
		copy(m.Nodes, known[state])
		return s.Legitimate()
	}
	for i, atRisk := range g.stabilizes(t, legitimate) {
		require.Equal(t, legitimate(g.states[i]), !atRisk, "closure, from %s", g.states[i])
	}
}

func TestSharedMemoryStabilizesUnderEverySchedule(t *testing.T) {
	largest := 3
	if *full {
		largest = 4
	}
	for n := 1; n <= largest; n++ {
		r := NewRing(n+1, n+2, Options{})
		everySchedule(t, r, &r.memory)
		everyChoice(func(choose Choose) { // every graph
			g := NewGraph(n)
			for a := range n {
				for b := range a {
					if choose.flag() {
						g.link(a, b)
					}
				}
			}
			s := NewSet(g, Options{})
			everySchedule(t, s, &s.memory)
		})
	}
}

// tokenState is the state of a tokenNet, with or without the controller's part.
func tokenState(net *tokenNet, controller bool) transcript {
	return func(s scribe) {
		for _, x := range net.Nodes {
			s.exclusion(&x.State, controller)
		}
		links(s, net, s.token)
	}
}

// eachMove tries, from state, everything that a user or a link can do next.
func eachMove(net *tokenNet, k int, controller bool, state string, done func(node int)) {
	try := func(node int, move func() bool) {
		if move() {
			done(node)
			tokenState(net, controller).restore(state)
		}
	}
	tokenState(net, controller).restore(state)
	for node, x := range net.Nodes {
		try(node, func() bool { return exit(x) })
		for need := 1; need <= k && x.State.Need == 0 && len(x.State.Grants) == 0; need++ {
			try(node, func() bool { x.Request(need); return true })
		}
		for _, from := range net.graph[node] {
			try(node, func() bool { return net.Deliver(from, node) })
		}
	}
}

func TestSmallestExclusionStabilizesUnderEverySchedule(t *testing.T) {
	if !*full {
		t.Skip("needs -full")
	}
	e := NewExclusion(Complete(2), Load{1, 1}, 2, Options{})
	e.delivered = nil
	var starts []string
	everyChoice(func(choose Choose) {
		e.Corrupt(0, choose)
		e.Corrupt(1, choose)
		starts = append(starts, tokenState(e.Net, true).capture())
	})
	g := explore(starts, func(state string) (next []string) {
		eachMove(e.Net, 1, true, state, func(int) { next = append(next, tokenState(e.Net, true).capture()) })
		if controllerLost(&e.tokens) {
			e.Nodes[0].Advance(e.timeout)
			next = append(next, tokenState(e.Net, true).capture())
		}
		return next
	})
	g.stabilizes(t, func(state string) bool {
		tokenState(e.Net, true).restore(state)
		return e.exact(e.Nodes[0])
	})
	t.Logf("%d states", len(g.states))
}

// controllerLost says when a search lets the root time out. Early timeouts
// would make the states endless.
func controllerLost(t *tokens) bool {
	return !slices.ContainsFunc(slices.Collect(t.inFlight), func(t stabilize.Token) bool { return t.Kind == stabilize.Controller })
}

// worstWait returns the most entries by others that any request can wait for,
// under any schedule and any users.
func worstWait(t *testing.T, tree Graph, load Load) (worst int) {
	net := uncontrolled(tree, load.Units, Options{})
	net.Fill(0, tree[0][0], append(slices.Repeat([]stabilize.Token{res}, load.Units), prio, push)...)
	type waits [4]int // the longest found so far, for each node's request
	queue := []string{tokenState(net, false).capture()}
	longest := map[string]waits{queue[0]: {}}
	for ; len(queue) > 0; queue = queue[1:] {
		before := longest[queue[0]]
		tokenState(net, false).restore(queue[0])
		var wasIn [4]bool
		for i, x := range net.Nodes {
			wasIn[i] = len(x.State.Grants) > 0
		}
		eachMove(net, load.MaxRequest, false, queue[0], func(mover int) {
			entries := bit(!wasIn[mover] && len(net.Nodes[mover].State.Grants) > 0)
			state := tokenState(net, false).capture()
			known, seen := longest[state]
			after := known
			for i, x := range net.Nodes {
				if x.State.Need > 0 {
					after[i] = max(after[i], before[i]+entries)
					worst = max(worst, after[i])
				}
			}
			if !seen || after != known {
				longest[state], queue = after, append(queue, state)
			}
		})
		if worst > 1000 {
			t.Fatal("a request can starve")
		}
	}
	return worst
}

func TestWorstWaitsUnderEverySchedule(t *testing.T) {
	trees := map[int][]Graph{
		2: {Complete(2)},
		3: {NewGraph(3, [2]int{0, 1}, [2]int{1, 2})},
		4: {NewGraph(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}), NewGraph(4, [2]int{0, 1}, [2]int{0, 2}, [2]int{0, 3})},
	} // without the controller the root is like any node, so these are all the shapes
	for _, c := range []struct {
		n, k, l, want int
		slow          bool
	}{
		{2, 1, 1, 1, false}, {2, 1, 2, 2, false}, {2, 2, 2, 3, false}, {2, 1, 3, 3, false}, {2, 2, 3, 4, false}, {2, 3, 3, 5, false},
		{3, 1, 1, 3, false}, {3, 2, 2, 12, false}, {3, 2, 3, 18, true}, {4, 2, 2, 20, true},
	} {
		if c.slow && !*full {
			continue
		}
		worst := 0
		for _, tree := range trees[c.n] {
			worst = max(worst, worstWait(t, tree, Load{Units: c.l, MaxRequest: c.k}))
		}
		assert.Equal(t, c.want, worst, "%+v", c)
		assert.Equal(t, c.n > 2 || c.k == 1, worst <= waitBound(c.n, c.l), "the bound fails only for n = 2 and k > 1: %+v", c)
	}
}
