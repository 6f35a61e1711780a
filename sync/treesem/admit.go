package treesem

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
	"github.com/braid/braid/sync/stabilize/live"
)

const protocol = "treesem/2"

// terms are what neighbours must agree on.
type terms struct {
	Units    int64
	MaxNodes int
	TTL      time.Duration
}

// greeting is a node's part of the handshake.
type greeting struct {
	Terms    terms
	Self     pulse    // with no Root, unless the node is one
	Ousted   []rootID // roots that an older one has heard of
	Follows  rootID   // if it has a way to another, with fresh news of it
	Attached bool     // it is a root, or has a way to one
}

func (n *Node) greeting() []byte {
	g := greeting{Terms: terms{n.cfg.Units, n.cfg.MaxNodes, n.cfg.TTL}}
	n.runner.Do(func() {
		g.Self, g.Ousted = n.roots.pulse(0), slices.Clone(n.roots.ousted[:])
		rootLeft := n.machine.State.Handover > 0 // which the tree takes a moment to reflect
		if g.Attached = n.attached(); g.Attached && !rootLeft {
			g.Follows = n.roots.oldest()
		}
	})
	encoded, _ := json.Marshal(g) // numbers and booleans cannot fail
	return encoded
}

// admit reaches the same verdict at both ends of a link, so both can say why.
func (n *Node) admit(sent, received []byte) (err error) {
	var ours, theirs greeting
	if err := errors.Join(json.Unmarshal(sent, &ours), json.Unmarshal(received, &theirs)); err != nil {
		return fmt.Errorf("%w: the neighbour's greeting is malformed: %w", ErrMismatch, err)
	}
	n.runner.Do(func() {
		switch {
		case theirs.Self.Root.olderThan(ours.Self.Root), n.cfg.Root && slices.Contains(theirs.Ousted, ours.Self.Root):
			err = ErrSecondRoot
			n.end(err)
		case theirs.Follows.olderThan(ours.Self.Root):
			err = errors.New("treesem: the neighbour follows an older root, which may be this one's former life")
			n.contested = true
		case ours.Self.Root.olderThan(theirs.Self.Root), ours.Follows.olderThan(theirs.Self.Root):
			err = errors.New("treesem: the neighbour is a second root, or one that has only just restarted")
			n.roots.receive(stabilize.NoPort, theirs.Self) // for the older root to answer, if it lives
		case ours.Terms != theirs.Terms:
			err = fmt.Errorf("%w: the neighbour has %+v, this node %+v", ErrMismatch, theirs.Terms, ours.Terms)
			if theirs.Attached {
				n.refuse(err)
			}
		default:
			n.markAdmitted()
			if theirs.Attached {
				n.welcomed = time.Now()
			}
		}
	})
	return err
}

func (n *Node) dialFailed(address string, err error) {
	if errors.Is(err, live.ErrProtocol) {
		n.runner.Do(func() { n.refuse(fmt.Errorf("%w: at %s, %w", ErrMismatch, address, err)) })
	}
}

// awaitWelcome gives the neighbours that are up the chance to refuse this node.
func (n *Node) awaitWelcome(ctx context.Context, tried <-chan struct{}) (err error) {
	wait := func(done <-chan struct{}, limit time.Duration) {
		select {
		case <-done:
		case <-time.After(limit):
		case <-ctx.Done():
		case <-n.life.Done():
		}
	}
	// A neighbour may be listening and not yet answering. If it refuses this
	// node later on, Acquire reports that.
	wait(tried, 250*time.Millisecond)
	var refused, contested bool
	n.runner.Do(func() { refused, contested = n.unusable() != nil, n.contested })
	if refused {
		wait(tried, n.cfg.TTL) // a slower one may yet welcome it
	}
	if contested {
		wait(n.admitted, 2*n.cfg.TTL)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	n.runner.Do(func() { err = n.unusable() })
	return err
}

// What follows runs under the runner's lock.

func (n *Node) attached() bool {
	return n.cfg.Root || n.machine.Tree.State.Parent != stabilize.NoPort
}

// refuse records that a neighbour disagrees with this node. That matters only
// while the node has no way to the root, so a stray cannot disturb a network.
func (n *Node) refuse(err error) {
	if !n.attached() {
		n.refusal, n.refused = err, time.Now()
	}
	if err := n.unusable(); err != nil {
		n.failWaiters(err)
	}
}

// unusable returns the reason why a request would wait in vain, if there is one.
func (n *Node) unusable() error {
	const memory = time.Second // several rounds of dialing
	if n.life.Err() != nil {
		return context.Cause(n.life)
	}
	if !n.attached() && time.Since(n.refused) < memory && time.Since(n.welcomed) >= memory {
		return n.refusal
	}
	return nil
}
