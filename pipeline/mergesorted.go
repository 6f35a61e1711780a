package pipeline

import (
	"context"
	"slices"
	"sync"
	"time"
)

// MergeSorted merges streams by always passing on the least of their next items,
// or of equal ones that of the earlier stream. If each stream is sorted, so is the
// result. The order does not depend on speed, since a stream that is ahead waits.
//
// A silent stream therefore holds up the others. If idle is positive, it does so
// only for that long, and is then left out until its next item. It must be
// positive if several streams come from durable queues, or from one.
//
// Streams that are made from one stream cannot wait for each other. While one of
// them is silent, the items of the others pile up instead. MergeSorted cannot be
// used inside a loop.
func MergeSorted[T any](compare func(a, b T) int, idle time.Duration, streams ...Stream[T]) Stream[T] {
	check(idle >= 0, "MergeSorted", "negative idle time")
	n := withFunc(declareJoin("MergeSorted", streams), compare).refuseInLoop()
	if idle == 0 {
		n.refuseSeveralLeased()
	}
	streams = slices.Clone(streams)
	return bulkStream(n, func(st *stage, emit bulkEmit[T]) error {
		m := &sortedMerge[T]{nodes: n.inputs, meter: st.meter, compare: compare, idle: idle, inputs: make([]sortedInput[T], len(streams))}
		m.readable.L, m.writable.L = &m.mu, &m.mu
		m.alarm = newAlarm(st.run, m.wake)
		defer m.abandon()
		for i, s := range streams {
			m.inputs[i] = sortedInput[T]{node: s.node, capacity: s.node.queueSize(), shared: hasOtherReaders(st.run, s.node)}
		}
		for i, s := range streams {
			var failure error
			in := &m.inputs[i]
			st.spawn(func() { failure = s.openBulk(st.scope, m.writer(in, st.meterOf(s.node))) }, func() { m.close(in, failure) })
		}
		out := bulkWriter[T]{emit: emit}
		var c chunk[T]
		for {
			c.reset()
			if failure := m.take(&c); c.len() == 0 {
				return failure
			}
			if _, err := out.write(c, nil, st.meter); err != nil {
				return nil
			}
		}
	})
}

// A sortedMerge is a queue with one writer for each input, and one reader.
//
// The reader waits for an empty input, and a writer for room in its own. That
// could deadlock only if both inputs are shared, so while the reader waits
// for a shared input, no shared input is full.
type sortedMerge[T any] struct {
	nodes   []*node // of the inputs
	meter   *meter
	compare func(a, b T) int
	idle    time.Duration
	alarm   *alarm // the reader's

	mu           sync.Mutex
	readable     sync.Cond
	writable     sync.Cond
	inputs       []sortedInput[T]
	awaitsShared bool
	abandoned    bool
}

type sortedInput[T any] struct {
	chunk[T]
	next     int // the items before it have been taken
	node     *node
	capacity int
	shared   bool // holding it up could hold up another input
	idle     bool // it has been silent too long, and is left out until its next item
	closed   bool
	failure  error // that it closed with
	behind   []int // the inputs whose items must all come before that failure
}

func (in *sortedInput[T]) waiting() int { return in.len() - in.next }

func (m *sortedMerge[T]) writer(in *sortedInput[T], writer *meter) bulkEmit[T] {
	full := func() bool { return in.waiting() >= in.capacity && !m.abandoned && (!in.shared || !m.awaitsShared) }
	return func(c chunk[T]) (int, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.abandoned && c.len() > 0 {
			if in.waiting() == 0 {
				in.idle = false
				m.readable.Signal()
			}
			in.addAll(c)
			m.meter.addQueued(c.len())
		}
		if full() {
			writer.block()
			for full() {
				m.writable.Wait()
			}
			writer.unblock()
		}
		if m.abandoned {
			return 0, context.Canceled
		}
		return max(1, in.capacity-in.waiting()), nil
	}
}

// take waits until it can add items to c. It adds none if the inputs have ended,
// or if the next thing in one of them is a failure that is due, which it returns.
func (m *sortedMerge[T]) take(c *chunk[T]) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ready, failure := m.await(); !ready {
		return failure
	}
	for more := true; more; {
		var least *sortedInput[T]
		for i := range m.inputs {
			if in := &m.inputs[i]; in.waiting() > 0 && (least == nil || m.compare(in.items[in.next], least.items[least.next]) < 0) {
				least = in
			}
		}
		c.add(least.items[least.next], least.receipt(least.next))
		least.next++
		more = least.waiting() > 0 && c.len() < 2*defaultCapacity
	}
	for i := range m.inputs {
		if in := &m.inputs[i]; in.next > in.len()/2 {
			in.deleteFirst(in.next)
			in.next = 0
		}
	}
	m.writable.Broadcast()
	return nil
}

// await needs m.mu. It waits until some input has an item, and every input without
// one is closed or idle.
func (m *sortedMerge[T]) await() (ready bool, failure error) {
	var giveUpAt time.Time
	for {
		var (
			some    bool // an input has an item
			open    bool // some empty input has not ended
			lacking bool // and is not idle either
			shared  bool // some empty, open input is shared
		)
		for i := range m.inputs {
			switch in := &m.inputs[i]; {
			case in.waiting() > 0:
				some = true
			case in.failure != nil && !slices.ContainsFunc(in.behind, m.hasMore):
				return false, in.failure
			case !in.closed:
				in.idle = in.idle || !giveUpAt.IsZero() && !time.Now().Before(giveUpAt)
				open, lacking, shared = true, lacking || !in.idle, shared || in.shared
			}
		}
		if some && !lacking || !open {
			m.awaitsShared = false
			return some, nil
		}
		if m.awaitsShared = shared; shared {
			m.writable.Broadcast()
		}
		if some && m.idle > 0 {
			if giveUpAt.IsZero() {
				giveUpAt = time.Now().Add(m.idle)
			}
			if m.alarm.hasRung() {
				m.alarm.stop()
			}
			m.alarm.set(giveUpAt)
		}
		m.readable.Wait()
	}
}

// hasMore needs m.mu.
func (m *sortedMerge[T]) hasMore(input int) bool {
	return !m.inputs[input].closed || m.inputs[input].waiting() > 0
}

func (m *sortedMerge[T]) wake() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readable.Signal()
}

func (m *sortedMerge[T]) close(in *sortedInput[T], failure error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if in.closed = true; failure != nil {
		traced := trace(failure, in.node)
		in.failure, in.behind = traced, traced.passesThrough(m.nodes)
	}
	m.readable.Signal()
}

func (m *sortedMerge[T]) abandon() {
	m.alarm.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.abandoned = true
	m.writable.Broadcast()
}
