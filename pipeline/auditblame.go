package pipeline

import "slices"

// How strongly a tally points at a stage, weakest first.
const (
	unsuspected  = iota
	joinsStreams // it has several inputs, which may be two readers of one stream
	changedCount // it added items or, if results are missing, changed their number at all
	explainsAll  // it changed their number by exactly the surplus
)

// culprit returns the stage that most probably caused a surplus, positive or
// negative, in t. Of equal suspects, it picks the one furthest downstream.
func (a *audit) culprit(t tally, surplus int64) *node {
	changes := a.changes(t)
	culprit, strongest := a.body.nodes[0], unsuspected
	for i, n := range a.body.nodes {
		suspicion := unsuspected
		switch change := changes[i]; {
		case len(n.inputs) == 0: // the queue
		case change == surplus:
			suspicion = explainsAll
		case change > 0 || change < 0 && surplus < 0:
			suspicion = changedCount
		case len(n.inputs) > 1:
			suspicion = joinsStreams
		}
		if suspicion > strongest || suspicion == strongest && n.depth >= culprit.depth {
			culprit, strongest = n, suspicion
		}
	}
	return culprit
}

// changes returns for each stage how many more items it emitted than it received.
func (a *audit) changes(t tally) tally {
	changes := slices.Clone(t)
	for i, n := range a.body.nodes {
		if n.kind == "Branch" { // its items count as the output of its Tee or Route
			changes[a.body.id(n.inputs[0])] += t[i]
			changes[i] = 0
			continue
		}
		for _, in := range n.inputs {
			changes[i] -= t[a.body.id(in)]
		}
	}
	return changes
}
