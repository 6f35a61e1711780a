package pipeline

import (
	"context"
	"sync/atomic"
	"time"
)

// A Monitor shows what the stages of a run are doing. The zero value is ready
// to use. If it is given several runs, it shows the one that began last.
type Monitor struct {
	latest atomic.Pointer[observation]
}

// Observe makes m watch each run that s is part of, in all its stages. Their
// work then also carries the pprof label "stage". A run has one monitor: the
// one furthest downstream.
func (s Stream[T]) Observe(m *Monitor) Stream[T] {
	check(m != nil, "Observe", "nil Monitor")
	s.node = s.node.clone("Observe")
	s.node.monitor = m
	return s
}

// A Snapshot is the state of a run. Its figures are read one after another
// while the run goes on, so they may disagree by the items that moved meanwhile.
type Snapshot struct {
	Elapsed time.Duration // since the run began, until it ended
	Stages  []StageStats  // upstream first; empty before the first run
}

// StageStats is the state of one stage.
type StageStats struct {
	ID      int    // its index in Snapshot.Stages
	Name    string // see [Stream.Named]
	Kind    string // the operator; a loop begins with "Queue"
	Inputs  []int  // the stages that feed it; for a loop's queue, the loop's last stage too
	Workers int

	In       int64 // items received
	Out      int64 // items passed on
	Failed   int64 // errors, skipped items included
	InFlight int64 // items that its function is working on
	Queued   int64 // items waiting for it

	// Busy is the time in the stage's function, summed over its workers and
	// without the time in emit. For Through it is an estimate: the time for
	// which its input was full although its output was not.
	Busy time.Duration
	// Blocked is the time spent waiting for later stages to accept its output.
	Blocked time.Duration
}

// Bottleneck returns the stage that holds the run back: the one whose workers
// have each been busy the longest. It returns false if even they have been busy
// for less than a quarter of Elapsed, as when the run mostly waits for a channel
// or a queue to give it items.
func (s Snapshot) Bottleneck() (StageStats, bool) {
	var slowest StageStats
	var longest time.Duration
	for _, st := range s.Stages {
		if each := st.Busy / time.Duration(max(st.Workers, 1)); each > longest {
			slowest, longest = st, each
		}
	}
	if longest == 0 || longest < s.Elapsed/4 { // not half, since sequential stages take turns on one goroutine
		return StageStats{}, false
	}
	return slowest, true
}

// Snapshot may be called from any goroutine, during a run or after it.
func (m *Monitor) Snapshot() Snapshot {
	o := m.latest.Load()
	if o == nil {
		return Snapshot{}
	}
	snap := Snapshot{Elapsed: time.Since(o.start), Stages: make([]StageStats, len(o.nodes))}
	if ended := o.ended.Load(); ended != nil {
		snap.Elapsed = *ended
	}
	runs := make([]int64, len(o.nodes)) // more than one only for a slice that a Zip reads again
	// Downstream first, so that no stage seems to pass on more than it received,
	// and so that a stage's Blocked is complete before the one upstream needs it.
	for id := len(o.nodes) - 1; id >= 0; id-- {
		n, st := o.nodes[id], &snap.Stages[id]
		o.meters[n.id].readInto(st, snap.Elapsed)
		st.ID, st.Name, st.Kind, st.Workers = id, n.label(), n.kind, n.workers
		for _, in := range n.inputs {
			st.Inputs = append(st.Inputs, o.id(in))
			_, shared := o.shares[in.id]
			if runs[o.id(in)]++; shared {
				runs[o.id(in)] = 1
			}
			if n.kind == "Through" {
				st.Busy = time.Duration(n.workers) * max(0, o.meters[in.id].waiting.read(snap.Elapsed)-st.Blocked)
			}
			if !n.queued && !shared { // the input waits for as long as its call takes
				snap.Stages[o.id(in)].Blocked += st.Busy + st.Blocked
			}
		}
	}
	for id, n := range o.nodes {
		st := &snap.Stages[id]
		if n.port != nil { // it gets only a part of what its inputs put out
			st.In = st.Out + st.Queued
		} else {
			for _, in := range st.Inputs {
				st.In += snap.Stages[in].Out / runs[in]
			}
		}
		if n.feeds != nil {
			queue := &snap.Stages[o.id(n.feeds.node)]
			queue.Inputs = append(queue.Inputs, id)
		}
	}
	return snap
}

func (m *meter) readInto(st *StageStats, now time.Duration) {
	st.Out, st.Failed, st.InFlight, st.Queued = m.out.Load(), m.failed.Load(), m.calls.Load(), m.queued.Load()
	if length := m.gauge.Load(); length != nil {
		st.Queued = int64((*length)())
	}
	st.Busy = m.busy.read(now)
	st.Blocked += m.waiting.read(now)
}

// An observation is one observed run.
type observation struct {
	graph
	meters map[*node]*meter
	shares map[*node]*sharedStream
	start  time.Time
	ended  atomic.Pointer[time.Duration]
}

func (m *Monitor) begin(ctx context.Context, last *node, shares map[*node]*sharedStream) *observation {
	o := &observation{graph: graphOf(last), meters: map[*node]*meter{}, shares: shares, start: time.Now()}
	for _, n := range o.nodes {
		o.meters[n.id] = &meter{start: o.start, labelled: withLabel(ctx, n), outside: ctx}
	}
	m.latest.Store(o)
	return o
}

func (o *observation) end() { o.ended.Store(new(time.Since(o.start))) }
