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

// settings are what neighbours must agree on.
type settings struct {
	Units    int64
	MaxNodes int
	TTL      time.Duration
}

// greeting is a node's part of the handshake.
type greeting struct {
	Terms    settings
	Self     heartbeat // its Root is zero unless the node is one
	Ousted   []rootID  // roots that an older one has heard of
	Follows  rootID    // the root that it has a way to, if it has a recent heartbeat of it
	Attached bool      // it is a root, or has a way to one
}

func (n *Node) greeting() []byte {
	g := greeting{Terms: settings{n.cfg.Units, n.cfg.MaxNodes, n.cfg.TTL}}
	n.runner.Do(func() {
		g.Self, g.Ousted = n.roots.heartbeat(0), slices.Clone(n.roots.ousted[:])
		rootLeft := n.machine.State.Handover > 0 // which the tree takes a moment to reflect
		if g.Attached = n.attached(); g.Attached && !rootLeft {
			g.Follows = n.roots.oldest()
		}
	})
	encoded, _ := json.Marshal(g) // numbers and booleans cannot fail
	return encoded
}

// admit decides from the two greetings whether to keep a link. Both ends reach the
// same verdict, so both can log why.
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
				n.noteMismatch(err)
			}
		default:
			n.markAdmitted()
			if theirs.Attached {
				n.admittedAt = time.Now()
			}
		}
	})
	return err
}

func (n *Node) dialFailed(address string, err error) {
	if errors.Is(err, live.ErrProtocol) {
		n.runner.Do(func() { n.noteMismatch(fmt.Errorf("%w: at %s, %w", ErrMismatch, address, err)) })
	}
}

// awaitAdmission gives the neighbours that are up the chance to refuse this node.
func (n *Node) awaitAdmission(ctx context.Context, tried <-chan struct{}) (err error) {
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
	n.runner.Do(func() { refused, contested = n.whyUnusable() != nil, n.contested })
	if refused {
		wait(tried, n.cfg.TTL) // a slower one may yet welcome it
	}
	if contested {
		wait(n.admitted, 2*n.cfg.TTL)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	n.runner.Do(func() { err = n.whyUnusable() })
	return err
}

// What follows runs under the runner's lock.

func (n *Node) attached() bool {
	return n.cfg.Root || n.machine.Tree.State.Parent != stabilize.NoPort
}

// noteMismatch records that a neighbour disagrees with this node. That matters only
// while the node has no way to the root, so a stray cannot disturb a network.
func (n *Node) noteMismatch(err error) {
	if !n.attached() {
		n.mismatch, n.mismatchAt = err, time.Now()
	}
	if err := n.whyUnusable(); err != nil {
		n.failWaiters(err)
	}
}

// whyUnusable returns the reason why a request would wait in vain, if there is one.
func (n *Node) whyUnusable() error {
	const memory = time.Second // several rounds of dialing
	if n.life.Err() != nil {
		return context.Cause(n.life)
	}
	if !n.attached() && time.Since(n.mismatchAt) < memory && time.Since(n.admittedAt) >= memory {
		return n.mismatch
	}
	return nil
}
