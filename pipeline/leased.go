package pipeline

// The items of Consume and LoopOn are leased: their source, the lender, may wait
// for them to finish before it has more. No stage may then keep them until its
// input ends. So the stages after a lender share a circuit, as the body of a loop
// does, and their Holders flush when the lender lets go of it and nothing moves.
//
// The stages after the meeting of two lenders have a circuit of their own, which
// both hold. A stage that an abort has left holding one lender's circuit thus
// keeps no other's items back.

// leasing marks a lender.
func (n *node) leasing() *node {
	n.lender, n.readAhead.leased, n.tracked = n.id, true, true
	return n
}

func (n *node) inheritLender(lender *node) {
	switch {
	case lender == nil || lender == n.lender:
	case n.lender == nil:
		n.lender = lender
	default:
		check(n.kind != "Zip", n.kind, "cannot pair two durable queues, since each could wait for the other's items")
		n.lender = n.id
	}
}

// unleased refuses leased items, for a stage that keeps them until its input ends.
func (n *node) unleased() *node {
	check(n.lender == nil, n.kind, "cannot follow a durable queue, which would wait forever for the items that it holds; fold them in Each")
	return n
}

// awaitingInputs is for a stage that holds up its inputs while one of them is
// silent, as a lender is while it waits for its items.
func (n *node) awaitingInputs() {
	leased := 0
	for _, in := range n.inputs {
		if in.lender != nil {
			leased++
		}
	}
	check(leased < 2, n.kind, "needs an idle time, since several inputs come from durable queues and could wait for each other forever")
}

func leaseCircuitsOf(last *node) map[*node]*circuit {
	if last.lender == nil {
		return nil
	}
	circuits := map[*node]*circuit{}
	for _, n := range graphOf(last).nodes {
		if n.lender == n.id {
			circuits[n.id] = &circuit{onQuiet: func() {}}
		}
	}
	return circuits
}

// joinedCircuits returns the circuits in which the items of a source meet those
// of other lenders.
func (r *run) joinedCircuits(source *node) (circuits []*circuit) {
	for lender, c := range r.leaseCircuits {
		if len(lender.inputs) > 1 && graphOf(lender).has(source) {
			circuits = append(circuits, c)
		}
	}
	return circuits
}

// withoutCircuit is for a stage in whose queues items wait for other items, and
// so must not count as moving.
func (st *stage) withoutCircuit() *stage {
	inner := st.child()
	inner.circuit = nil
	return inner.stage(st.node)
}
