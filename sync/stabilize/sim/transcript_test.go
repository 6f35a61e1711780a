package sim

import (
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// transcript visits the whole state of a system, so that a search can write it
// to a string of small numbers and read it back.
type transcript func(scribe)

// scribe is given each number of a state, and returns what it is to be.
type scribe func(int) int

func (t transcript) capture() string {
	var state []byte
	t(func(n int) int {
		state = append(state, byte(n))
		return n
	})
	return string(state)
}

func (t transcript) restore(state string) {
	t(func(int) (n int) {
		n, state = int(int8(state[0])), state[1:]
		return n
	})
}

func number[T ~int | ~int32 | ~uint8 | ~uint64](s scribe, numbers ...*T) {
	for _, n := range numbers {
		*n = T(s(int(*n)))
	}
}

func (s scribe) flag(flags ...*bool) {
	for _, b := range flags {
		*b = s(bit(*b)) == 1
	}
}

func (s scribe) timer(timers ...*time.Duration) {
	for _, d := range timers {
		*d = ticks(s(int(*d / Tick)))
	}
}

func list[T any](s scribe, items *[]T, each func(*T)) {
	n := s(len(*items))
	*items = append(*items, make([]T, max(n-len(*items), 0))...)[:n]
	for i := range *items {
		each(&(*items)[i])
	}
}

// links visits what is in flight, with its age where that matters.
func links[M any, N stabilize.Machine[M]](s scribe, net *Net[M, N], message func(*M)) {
	for i := range net.links {
		s.flag(&net.links[i].up, &net.links[i].cut)
		list(s, &net.links[i].queue, func(l *letter[M]) {
			if message(&l.message); net.MaxDelay > 0 {
				l.sent = net.now - s(net.now-l.sent)
			}
		})
	}
}

func (s scribe) beat(b *stabilize.Beat) {
	number(s, &b.Distance)
	s.flag(&b.Parent)
}

// tree leaves out the timer. It reports whether it changed anything, as a
// machine that is built on the tree must then be advanced to follow it.
func (s scribe) tree(t *stabilize.TreeState) (changed bool) {
	parent, neighbors := t.Parent, slices.Clone(t.Neighbors)
	number(s, &t.Distance, &t.Parent)
	list(s, &t.Neighbors, func(n *stabilize.Neighbor) { s.beat(&n.Beat) })
	return parent != t.Parent || !slices.Equal(neighbors, t.Neighbors)
}

func (s scribe) packet(p *stabilize.Packet) {
	s.beat(&p.Beat)
	s.token(&p.Token)
}

func (s scribe) token(t *stabilize.Token) {
	number(s, &t.Kind)
	number(s, &t.Units)
	if t.Kind == stabilize.Controller {
		number(s, &t.Lap)
		number(s, &t.Priorities)
		s.flag(&t.Reset, &t.Void)
	}
}

// exclusion leaves out the timer, and the IDs of grants.
func (s scribe) exclusion(x *stabilize.ExclusionState, controller bool) {
	count := func(n *int) { number(s, n) }
	number(s, &x.Need, &x.Priority)
	list(s, &x.Held, count)
	list(s, &x.Grants, func(g *stabilize.Grant) {
		number(s, &g.Units)
		list(s, &g.Held, count)
	})
	if controller {
		number(s, &x.Lap)
		number(s, &x.Next, &x.Crossed.Resources, &x.Crossed.Pushers, &x.Crossed.Priorities)
		s.flag(&x.NoLap, &x.Reset, &x.Void)
	}
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
