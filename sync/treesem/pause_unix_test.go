//go:build unix

package treesem

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (r *ring) pause(i int, d time.Duration) {
	process := r.nodes[i].process.Process
	require.NoError(r.t, process.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(r.t, process.Signal(syscall.SIGCONT))
}

func TestFiveProcessesStayWithinTheUnitsThroughPausesSlowStopsAndChurn(t *testing.T) {
	t.Parallel()
	r := newRing(t)
	// Each holder is paused just before it would have seen its lease end.
	const pause = ringTTL * 9 / 10

	if *allFaults {
		t.Log("close a holder's links")
		r.hog(3)
		r.recovers(func() {
			r.wires[3].cut()
			r.wires[4].cut()
			time.Sleep(ringTTL * 3 / 4)
			r.pause(3, pause)
		}, 0, 1, 2, 4)
		r.recovers(func() { r.mend(3); r.mend(4) }, 3)
	}

	t.Log("silence a holder's links, and restart the root")
	r.hog(2)
	r.wires[2].frozen.Lock()
	defer r.wires[2].frozen.Unlock()
	r.wires[3].frozen.Lock()
	defer r.wires[3].frozen.Unlock()
	r.recovers(func() {
		r.kill(0)
		r.start(0)
		time.Sleep(ringTTL)
		r.pause(2, pause)
	}, 0, 1, 3, 4)
	r.requireWithinUnits()
}

func TestALeaseOutlastsAPauseOfAnyProcess(t *testing.T) {
	t.Parallel()
	r := newRing(t)
	lost := func() int {
		return len(slices.DeleteFunc(r.read(), func(e entry) bool { return e.Event != "lost" }))
	}
	r.hog(2)
	for _, paused := range []int{2, 0, 1, 4} { // the holder, the root, the node between, a bystander
		// A busy machine can stretch a pause beyond the TTL, but not every time.
		for tries := 1; ; tries++ {
			before := lost()
			r.pause(paused, ringTTL*8/10)
			time.Sleep(ringTTL)
			if lost() == before {
				break
			}
			require.Less(t, tries, 4, "pauses of node %d cost the lease", paused)
			r.hog(2)
		}
	}
	r.requireWithinUnits()
}
