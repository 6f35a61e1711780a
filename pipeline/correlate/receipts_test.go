package correlate_test

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

func TestTheUnfinishedEventsAreThoseThatTheNaiveInterpreterHolds(t *testing.T) {
	for seed := range *filters / 4 {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 5))
			model := randomStage(t, seed, rng)
			var mu sync.Mutex
			unfinished := []int{}
			events := pipeline.From(func(_ context.Context, emit func(traced) error) (err error) {
				for serial := 1; serial <= 60 && err == nil; serial++ {
					e := model.randomEvent(rng, serial)
					model.offer(e)
					mu.Lock()
					unfinished = append(unfinished, serial)
					mu.Unlock()
					err = emit(e)
					time.Sleep(time.Nanosecond)
					model.tick()
					synctest.Wait()
					mu.Lock()
					assert.ElementsMatch(t, held(model.keys...), unfinished, "seed %d, event %d", seed, serial)
					mu.Unlock()
				}
				return err
			})
			log := correlate.NewTagged(model.config.Filter.Inputs(), pipeline.Track(events, func(e traced, err error) {
				assert.NoError(t, err)
				mu.Lock()
				defer mu.Unlock()
				unfinished = slices.DeleteFunc(unfinished, func(serial int) bool { return serial == e.serial })
			}), tagTraced)
			require.NoError(t, correlate.Stage(model.twin(log, false, outcomeSet{}), log).Drain(t.Context()))
			assert.Empty(t, unfinished)
		})
	}
}

func TestAnEventIsUnfinishedIfItsReportDoesNotGetThrough(t *testing.T) {
	failure := errors.New("no room")
	fail := func(context.Context, *match, func(string) error) error { return failure }
	for _, c := range []struct {
		script   string
		finished []string
	}{
		{"@0 x.a@1 x.b@2", []string{"@0"}},       // matched
		{"x.a@1 x.a@2", nil},                     // replaced
		{"x.a@9 y.a@1", nil},                     // late
		{"x.a@1 @99", []string{"@99"}},           // expired
		{"x.a@1 y.a@1 z.a@1 @9", []string{"@9"}}, // evicted
		{"x.a@1", nil},                           // ended
	} {
		for _, inStage := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				var finished []string
				words := pipeline.Track(script(c.script), func(word string, err error) {
					if err == nil {
						finished = append(finished, word)
					}
				})
				cfg := config{Within: time.Minute, Lateness: time.Second, MaxKeys: 2}
				if inStage {
					cfg.OnMatch, cfg.OnPartial = fail, fail
				}
				// The batch keeps the reports back until the stage has let go of every event.
				reports := pipeline.Batch(correlate.Stage(withReports("a + b", cfg), stampedWords("a b", words)), 100, 0)
				require.ErrorIs(t, reports.Each(t.Context(), func(context.Context, []string) error { return failure }), failure)
				assert.Equal(t, c.finished, finished, c.script)
			})
		}
	}
}

func TestReceiptsSurviveTheEndOfABurst(t *testing.T) {
	const burst = 40_000
	finished := 0
	events := pipeline.Track(count(2*burst, func(i int) traced {
		return traced{key: i % burst, input: []string{"a", "b"}[i/burst]}
	}), func(_ traced, err error) {
		if err == nil {
			finished++
		}
	})
	discard := correlate.Discard[int, int]
	c := correlate.Config[int, int]{Filter: correlate.MustParse("a + b"), OnMatch: discard, OnPartial: discard}
	require.NoError(t, correlate.Stage(c, correlate.NewTagged(c.Filter.Inputs(), events, tagTraced)).Drain(t.Context()))
	assert.Equal(t, 2*burst, finished)
}

// A service pairs the orders and payments of one log, or on event time of two. Only
// its offsets and its output outlive a run.
type service struct {
	logs      [2][]traced
	eventTime bool

	mu      sync.Mutex
	dead    bool
	offsets [2]int
	matched map[int]int  // how often, by key
	alone   map[int]bool // the keys that OnPartial was given
}

// survive records something, unless the process would be dead by now.
func (s *service) survive(record func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dead {
		record()
	}
}

// An interruption is a way to end a run early.
type interruption int

const (
	crash interruption = iota // loses the last commit, which the others make
	cancellation
	gracefulStop
	interruptions
)

// run resumes from the offsets, and is interrupted after a time. It reports whether
// it came to the end before that.
func (s *service) run(t *testing.T, lifetime time.Duration, how interruption) (complete bool) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := make(chan struct{})
	s.dead = false
	timer := time.AfterFunc(lifetime, func() {
		if s.survive(func() { s.dead = how == crash }); how == gracefulStop {
			close(stop)
		} else {
			cancel()
		}
	})

	var sources []correlate.Source[int]
	names := [][]string{{"order", "payment"}}
	if s.eventTime {
		names = [][]string{{"order"}, {"payment"}}
	}
	for i := range names {
		entries := pipeline.Map(pipeline.FromSlice(s.logs[i][s.offsets[i]:]), func(_ context.Context, e traced) (traced, error) {
			time.Sleep(time.Millisecond)
			return e, nil
		})
		entries = pipeline.Checkpoint(entries, correlate.NoKey, 20*time.Millisecond, func(_ context.Context, latest []traced) error {
			s.survive(func() { s.offsets[i] = latest[0].serial + 1 })
			return nil
		})
		input := correlate.NewTagged(names[i], entries, tagTraced)
		if s.eventTime {
			input.At(func(e traced) time.Time { return time.Unix(0, 0).Add(e.stamp) })
		}
		sources = append(sources, input)
	}
	type verdict struct {
		key     int
		outcome correlate.Outcome
	}
	tell := func(_ context.Context, m *correlate.Match[int], emit func(verdict) error) error {
		return emit(verdict{m.Key, m.Outcome})
	}
	c := correlate.Config[int, verdict]{Filter: correlate.MustParse("order + payment"), Within: 200 * time.Millisecond, OnMatch: tell, OnPartial: tell}
	if s.eventTime {
		c.Lateness = 5 * time.Millisecond
	}
	err := pipeline.Batch(pipeline.Until(correlate.Stage(c, sources...), stop), 10, 15*time.Millisecond).Each(ctx, func(_ context.Context, verdicts []verdict) error {
		s.survive(func() {
			for _, v := range verdicts {
				if v.outcome == correlate.Matched {
					s.matched[v.key]++
				} else {
					s.alone[v.key] = true
				}
			}
		})
		return nil
	})
	if how == gracefulStop || !errors.Is(err, context.Canceled) {
		require.NoError(t, err)
	}
	return timer.Stop()
}

func TestAServiceThatIsKilledOrStoppedAndResumedLosesNoMatch(t *testing.T) {
	const orders = 2000
	unpaid := func(key int) bool { return key%400 == 7 }
	repeats, strays := 0, 0
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			s := &service{eventTime: seed%2 == 0, matched: map[int]int{}, alone: map[int]bool{}}
			payments := &s.logs[0]
			if s.eventTime {
				payments = &s.logs[1]
			}
			for key := range orders {
				stamp := time.Duration(key) * time.Millisecond
				if s.logs[0] = append(s.logs[0], traced{key: key, input: "order", stamp: stamp}); !unpaid(key) {
					*payments = append(*payments, traced{key: key, input: "payment", stamp: stamp + time.Duration(rng.IntN(40))*time.Millisecond})
				}
			}
			for _, log := range s.logs {
				slices.SortFunc(log, func(a, b traced) int { return cmp.Compare(a.stamp, b.stamp) })
				for i := range log {
					log[i].serial = i
				}
			}

			kills := 0
			for ; !s.run(t, time.Duration(100+rng.IntN(600))*time.Millisecond, interruption(rng.IntN(int(interruptions)))); kills++ {
				require.Less(t, kills, 100, "the offsets do not advance")
			}
			assert.Greater(t, kills, 2)
			assert.Equal(t, [2]int{len(s.logs[0]), len(s.logs[1])}, s.offsets)
			for key := range orders {
				require.Equal(t, !unpaid(key), s.matched[key] > 0, "seed %d, key %d", seed, key)
				require.True(t, s.matched[key] > 0 || s.alone[key], "seed %d, key %d was never reported", seed, key)
				if s.matched[key] > 1 {
					repeats++
				}
				if s.matched[key] > 0 && s.alone[key] {
					strays++
				}
			}
		})
	}
	assert.Positive(t, repeats, "no replay began before a matched pair")
	assert.Positive(t, strays, "no replay began in the middle of one")
}
