package correlate_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

var filters = flag.Uint64("filters", 400, "how many random filters to compare with the naive interpreter")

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

// A naiveStage keeps an interpreter for each key, and finds deadlines by looking
// at all of them on every tick.
type naiveStage struct {
	seed    uint64
	slow    bool // the consumer dawdles, which may delay reports but not change them
	config  correlate.Config[int, string]
	keys    []*naiveKey // longest silent first
	now     time.Duration
	reports []string
}

type naiveKey struct {
	naive
	key            int
	began, stepped map[*term]time.Duration
}

func (s *naiveStage) describe(at time.Duration, key int, outcome correlate.Outcome, v view) string {
	if s.slow {
		at = 0
	}
	return fmt.Sprint(at, key, outcome, v)
}

func (s *naiveStage) newKey(key int) *naiveKey {
	k := &naiveKey{randomNaive(s.seed), key, map[*term]time.Duration{}, map[*term]time.Duration{}}
	for _, label := range s.config.Aborted {
		k.Abort(label)
	}
	return k
}

func (s *naiveStage) idle(k *naiveKey) bool {
	return !slices.ContainsFunc(terms(k.naive...), func(t *term) bool {
		return t.event != 0 || t.aborted != slices.Contains(s.config.Aborted, t.label)
	})
}

func (s *naiveStage) giveUp(k *naiveKey, branch *term, why correlate.Outcome) {
	s.reports = append(s.reports, s.describe(s.now, k.key, why, naive{branch}.view(s.config.Filter)))
	branch.empty()
}

func (s *naiveStage) giveUpAll(k *naiveKey, why correlate.Outcome) {
	if why == correlate.Evicted && !slices.ContainsFunc(k.naive, (*term).holds) {
		s.giveUp(k, k.naive[0], why)
	}
	for _, branch := range k.naive {
		if branch.holds() {
			s.giveUp(k, branch, why)
		}
	}
}

func (s *naiveStage) tick() {
	s.now++
	for _, k := range s.keys {
		for _, branch := range k.naive {
			if branch.holds() && s.now-k.began[branch] == s.config.Within {
				s.giveUp(k, branch, correlate.Expired)
			}
			if branch.holds() && s.now-k.stepped[branch] == s.config.Gap {
				s.giveUp(k, branch, correlate.Stalled)
			}
		}
	}
	s.keys = slices.DeleteFunc(s.keys, s.idle)
}

func (s *naiveStage) offer(key int, input string, event int) {
	k := s.newKey(key)
	if i := slices.IndexFunc(s.keys, func(k *naiveKey) bool { return k.key == key }); i >= 0 {
		k = s.keys[i]
		s.keys = slices.Delete(s.keys, i, i+1)
	}
	for _, branch := range k.naive {
		if !branch.holds() {
			k.began[branch] = s.now
		}
		if branch.offer(input, event) {
			k.stepped[branch] = s.now
		}
	}
	k.settle(s.config.Filter, func(_ naive, v view) {
		s.reports = append(s.reports, s.describe(s.now, key, correlate.Matched, v))
	})
	if s.keys = slices.DeleteFunc(append(s.keys, k), s.idle); len(s.keys) > s.config.MaxKeys {
		s.giveUpAll(s.keys[0], correlate.Evicted)
		s.keys = s.keys[1:]
	}
}

func TestStageAgreesWithNaiveInterpreter(t *testing.T) {
	type event struct {
		key, serial int
		input       string
	}
	seen := map[correlate.Outcome]bool{}
	for seed := range *filters / 2 {
		synctest.Test(t, func(t *testing.T) {
			f, err := randomNaive(seed).compile()
			require.NoError(t, err)
			rng, inputs, start := rand.New(rand.NewPCG(seed, 3)), f.Inputs(), time.Now()
			model := &naiveStage{seed: seed, slow: seed%3 == 0, config: correlate.Config[int, string]{
				Filter:  f,
				Aborted: slices.DeleteFunc(f.Labels(), func(string) bool { return rng.IntN(5) > 0 }),
				Within:  time.Duration(rng.IntN(4) * 7),
				Gap:     time.Duration(rng.IntN(3) * 5),
				MaxKeys: 2 + rng.IntN(5),
			}}
			events := pipeline.From(func(_ context.Context, emit func(event) error) (err error) {
				for serial := 1; serial <= 100 && err == nil; serial++ {
					for range rng.IntN(3) {
						time.Sleep(time.Nanosecond)
						model.tick()
					}
					e := event{rng.IntN(1 + rng.IntN(8)), serial, inputs[rng.IntN(len(inputs))]}
					model.offer(e.key, e.input, e.serial)
					err = emit(e)
				}
				for model.slow && model.now < 250 {
					time.Sleep(time.Nanosecond)
					model.tick()
				}
				return err
			})
			log := correlate.NewTagged(inputs, events, func(e event) (int, string) { return e.key, e.input })
			c := model.config
			c.OnMatch = func(_ context.Context, m *correlate.Match[int], emit func(string) error) error {
				v := viewOf(f, m.Is, func(input string) (serials []int) {
					for _, e := range log.Events(m, input) {
						serials = append(serials, e.serial)
					}
					return serials
				})
				if seen[m.Outcome] = true; m.Outcome == correlate.Matched {
					v.react(f, m)
				}
				if model.slow {
					time.Sleep(time.Duration(m.Key * m.Key))
				}
				return emit(model.describe(time.Since(start), m.Key, m.Outcome, v))
			}
			c.OnPartial = c.OnMatch
			got, err := correlate.Stage(c, log).Collect(t.Context())
			require.NoError(t, err)
			for _, k := range model.keys {
				model.giveUpAll(k, correlate.Ended)
			}
			slices.Sort(got)
			slices.Sort(model.reports)
			require.Equal(t, model.reports, got, "seed %d, filter %s", seed, f)
		})
	}
	require.Len(t, seen, 5, "some outcome never came up")
}
