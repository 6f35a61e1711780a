// Package stabilize holds self-stabilizing algorithms: started in any state,
// they return to correct behaviour (convergence) and keep to it (closure).
//
// Each type is one node of an algorithm, written as a passive state machine
// with no goroutine, clock or socket. Package sim drives the machines from a
// seed, and package live drives the same ones over channels or TCP.
//
//   - [Exclusion] shares l units among the nodes of a tree.
//   - [Tree] finds a breadth-first spanning tree.
//   - [Network] composes the two, to share units on any rooted network.
//   - [Leased] adds leases, so that crashes never put too many units in use.
//   - [Election] picks a leader, and another when that one crashes.
//   - [RingNode] passes one privilege round a ring.
//   - [SetNode] finds a maximal independent set.
//
// The last two read their neighbours' memory. The rest implement [Machine].
//
// # Terms
//
//   - A port is the number by which a node knows one of its links.
//   - A beat is the message in which a node of a Tree tells its distance from the root.
//   - The controller is the token that counts the others. A lap is one walk of it
//     round the tree, and a census is what it has counted when it is back at the root.
//   - An epoch is a series of laps of a Leased network. Tokens bear its number, so
//     that those which the root has given up for lost can be told from the rest.
//   - Lost units are in quarantine until nobody can still be using them.
//
// # Use
//
// A machine's State is exported, so that it can be inspected and corrupted.
// No machine is safe for concurrent use, and its callbacks must not call it.
// Constructors panic on a configuration that is out of range.
package stabilize
