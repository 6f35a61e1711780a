package correlate_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline/correlate"
)

var filters = flag.Uint64("filters", 120, "how many random filters to compare with the naive interpreter")

func TestMachineAgreesWithNaiveInterpreter(t *testing.T) {
	rounds := 0
	for seed := range *filters {
		n, rng := randomNaive(seed), rand.New(rand.NewPCG(seed, 2))
		f, err := n.compile()
		require.NoError(t, err)
		var got, want []view
		m := correlate.NewMachine(f, func(trigger *correlate.Trigger[int]) {
			v := viewOf(f, trigger.Is, trigger.Events)
			got = append(got, v)
			v.react(f, trigger)
			for _, input := range f.Inputs() {
				require.Equal(t, slices.Max(append([]int{0}, v.events[input]...)), payload(trigger, input))
			}
		})
		for event, labels := 1, f.Labels(); event <= 80; event++ {
			switch choice := rng.IntN(10); {
			case choice == 0 && len(labels) > 0:
				label := labels[rng.IntN(len(labels))]
				m.Abort(label)
				n.Abort(label)
			case choice <= 2 && len(labels) > 0:
				label := labels[rng.IntN(len(labels))]
				m.Revive(label)
				n.Revive(label)
			default:
				input := alphabet[rng.IntN(len(alphabet))]
				m.Offer(input, event)
				for _, branch := range n {
					branch.offer(input, event)
				}
			}
			n.settle(f, func(_ naive, v view) { want = append(want, v) })
			require.Equal(t, want, got, "seed %d, step %d, filter %s", seed, event, f)
			rounds, got, want = rounds+len(got), nil, nil
		}
	}
	require.Greater(t, rounds, 5*int(*filters), "the filters hardly ever match")
}
