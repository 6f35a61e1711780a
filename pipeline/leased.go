package pipeline

// The items of Consume and LoopOn are leased: their source may wait for them to
// finish before it has more. No stage may then keep them until its input ends. So
// the stages after a lease source share an activity, as the body of a loop does, and
// their Holders flush when the source gives up its hold and nothing moves.
//
// Where the items of two such sources meet, the later stages get an activity of
// their own, which both sources hold. A hold that an abort has left on one source's
// activity thus keeps none of the other's items back.

func (n *node) markLeaseSource() *node {
	n.leaseSource, n.readAhead.leased, n.tracked = n.id, true, true
	return n
}

func (n *node) inheritLeaseSource(leaseSource *node) {
	switch {
	case leaseSource == nil || leaseSource == n.leaseSource:
	case n.leaseSource == nil:
		n.leaseSource = leaseSource
	default:
		check(n.kind != "Zip", n.kind, "cannot pair two durable queues, since each could wait for the other's items")
		n.leaseSource = n.id
	}
}

// refuseLeased refuses leased items, for a stage that keeps them until its input ends.
func (n *node) refuseLeased() *node {
	check(n.leaseSource == nil, n.kind, "cannot follow a durable queue, which would wait forever for the items that it holds; fold them in Each")
	return n
}

// refuseSeveralLeased is for a stage that holds up its inputs while one of them is
// silent, as a lease source is while it waits for its items.
func (n *node) refuseSeveralLeased() {
	leased := 0
	for _, in := range n.inputs {
		if in.leaseSource != nil {
			leased++
		}
	}
	check(leased < 2, n.kind, "needs an idle time, since several inputs come from durable queues and could wait for each other forever")
}

// leaseActivitiesOf returns an activity for each lease source upstream of last.
func leaseActivitiesOf(last *node) map[*node]*activity {
	if last.leaseSource == nil {
		return nil
	}
	activities := map[*node]*activity{}
	for _, n := range graphOf(last).nodes {
		if n.leaseSource == n.id {
			activities[n.id] = &activity{onIdle: func() {}}
		}
	}
	return activities
}

// joinedActivities returns the activities in which the items of a source meet those
// of other lease sources.
func (r *run) joinedActivities(source *node) (activities []*activity) {
	for leaseSource, c := range r.leaseActivities {
		if len(leaseSource.inputs) > 1 && graphOf(leaseSource).has(source) {
			activities = append(activities, c)
		}
	}
	return activities
}

// withoutActivity is for a stage in whose queues items wait for other items, and
// so must not count as moving.
func (st *stage) withoutActivity() *stage {
	inner := st.child()
	inner.activity = nil
	return inner.stage(st.node)
}
