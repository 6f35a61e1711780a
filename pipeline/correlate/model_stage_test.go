package correlate_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

func randomStage(t *testing.T, seed uint64, rng *rand.Rand) *naiveStage {
	f, err := randomNaive(seed).compile()
	require.NoError(t, err)
	return &naiveStage{seed: seed, awaited: map[int][]string{}, config: correlate.Config[int, string]{
		Filter:  f,
		Aborted: slices.DeleteFunc(f.Labels(), func(string) bool { return rng.IntN(5) > 0 }),
		Within:  time.Duration(rng.IntN(4) * 7),
		Gap:     time.Duration(rng.IntN(3) * 5),
		MaxKeys: 2 + rng.IntN(5),
	}}
}

func (s *naiveStage) randomEvent(rng *rand.Rand, serial int) traced {
	inputs := s.config.Filter.Inputs()
	return traced{key: rng.IntN(1 + rng.IntN(8)), serial: serial, input: inputs[rng.IntN(len(inputs))]}
}

func tagTraced(e traced) (int, string) { return e.key, e.input }

// outcomeSet notes which outcomes have come up.
type outcomeSet map[correlate.Outcome]bool

// twin returns the configuration of a real stage that reports and reacts as s does.
// It reads the events through source.
func (s *naiveStage) twin(source *correlate.Tagged[int, traced], slow bool, seen outcomeSet) correlate.Config[int, string] {
	c, f, start := s.config, s.config.Filter, time.Now()
	c.OnMatch = func(_ context.Context, m *correlate.Match[int], emit func(string) error) error {
		v := viewOf(f, m.Is, func(input string) (serials []int) {
			for _, e := range source.Events(m, input) {
				serials = append(serials, e.serial)
			}
			return serials
		})
		switch seen[m.Outcome] = true; m.Outcome {
		case correlate.Matched, correlate.Replaced, correlate.Late: // on the last two, to no effect
			v.react(f, m)
		}
		if slow {
			time.Sleep(time.Duration(m.Key * m.Key))
		}
		return emit(s.describe(time.Since(start), m.Key, m.Outcome, v))
	}
	c.OnPartial = c.OnMatch
	return c
}

func sorted(reports []string) []string { return slices.Sorted(slices.Values(reports)) }

func TestStageAgreesWithNaiveInterpreterOnArrivalTime(t *testing.T) {
	seen := outcomeSet{}
	for seed := range *filters / 2 {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			model := randomStage(t, seed, rng)
			// A slow consumer may delay reports but not change them, except that a key
			// which is given up ahead of the backlog makes room sooner.
			slow := seed%3 == 0
			if model.timely = !slow; slow {
				model.config.MaxKeys = 100
			}
			events := pipeline.From(func(_ context.Context, emit func(traced) error) (err error) {
				for serial := 1; serial <= 100 && err == nil; serial++ {
					for range rng.IntN(3) {
						time.Sleep(time.Nanosecond)
						model.tick()
					}
					e := model.randomEvent(rng, serial)
					model.offer(e)
					err = emit(e)
				}
				if slow {
					time.Sleep(250 - model.now)
					model.tickUntil(250)
				}
				return err
			})
			log := correlate.NewTagged(model.config.Filter.Inputs(), events, tagTraced)
			got, err := correlate.Stage(model.twin(log, slow, seen), log).Collect(t.Context())
			require.NoError(t, err)
			model.end()
			require.Equal(t, sorted(model.reports), sorted(got), "seed %d, filter %s", seed, model.config.Filter)
		})
	}
	require.Len(t, seen, 6, "some outcome never came up")
}

// randomLogs deals a trace out to sources, which share the inputs between them. It
// has equal stamps, ignored events, and disorder on both sides of the lateness.
func (s *naiveStage) randomLogs(rng *rand.Rand, length int) (logs [][]traced, names [][]string) {
	inputs := s.config.Filter.Inputs()
	n := 1 + rng.IntN(len(inputs))
	logs, names = make([][]traced, n), make([][]string, n)
	for i, input := range inputs {
		names[i%n] = append(names[i%n], input)
	}
	var trace []traced
	var now time.Duration
	for range length {
		e := s.randomEvent(rng, 0)
		now += time.Duration(rng.IntN(3))
		e.stamp = now
		trace = append(trace, e)
	}
	// The interpreter takes a greater serial for a newer event, so they follow the order of ties.
	sourceOf := func(e traced) int { return slices.Index(inputs, e.input) % n }
	for i := range trace {
		if rng.IntN(3) == 0 {
			trace[i].stamp = max(0, trace[i].stamp-time.Duration(rng.IntN(int(s.config.Lateness)+5)))
		}
	}
	ranked := make([]*traced, length)
	for i := range trace {
		ranked[i] = &trace[i]
	}
	slices.SortStableFunc(ranked, func(a, b *traced) int {
		return cmp.Or(cmp.Compare(a.stamp, b.stamp), cmp.Compare(sourceOf(*a), sourceOf(*b)))
	})
	for i, e := range ranked {
		e.serial = i + 1
	}
	for _, e := range trace {
		source := sourceOf(e)
		if rng.IntN(10) == 0 {
			e.input = ""
		}
		logs[source] = append(logs[source], e)
	}
	return logs, names
}

func TestStageAgreesWithNaiveInterpreterOnEventTimeAtAnySpeed(t *testing.T) {
	seen := outcomeSet{}
	for seed := range *filters / 2 {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 4))
			model := randomStage(t, seed, rng)
			model.config.Lateness = time.Duration(rng.IntN(4) * 6)
			logs, names := model.randomLogs(rng, 100+rng.IntN(2)*300)
			model.replay(logs)

			epoch := time.Date(rng.IntN(9000)+1, 1, 1, 0, 0, 0, 0, time.UTC)
			replay := func(slow bool) []string {
				var sources []correlate.Source[int]
				var log *correlate.Tagged[int, traced]
				for i := range logs {
					pause := time.Duration(rng.IntN(2)*rng.IntN(100)) * time.Minute
					events := pipeline.Map(pipeline.FromSlice(logs[i]), func(_ context.Context, e traced) (traced, error) {
						time.Sleep(pause)
						return e, nil
					})
					log = correlate.NewTagged(names[i], events, tagTraced).At(func(e traced) time.Time { return epoch.Add(e.stamp) })
					sources = append(sources, log)
				}
				got, err := correlate.Stage(model.twin(log, slow, seen), sources...).Collect(t.Context())
				require.NoError(t, err)
				return got
			}
			got := replay(false)
			require.Equal(t, sorted(model.reports), sorted(got), "seed %d, filter %s", seed, model.config.Filter)
			require.Equal(t, got, replay(true), "seed %d: the order of the reports depends on speed", seed)
		})
	}
	require.Len(t, seen, 7, "some outcome never came up")
}
