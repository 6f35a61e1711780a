package correlate_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

type (
	config = correlate.Config[string, string]
	match  = correlate.Match[string]
)

// script emits words such as "k.a", an event of input a with key k, and sleeps
// for words such as "5s".
func script(text string) pipeline.Stream[string] {
	return pipeline.From(func(_ context.Context, emit func(string) error) error {
		for word := range strings.FieldsSeq(text) {
			if pause, err := time.ParseDuration(word); err == nil {
				time.Sleep(pause)
			} else if err := emit(word); err != nil {
				return err
			}
		}
		return nil
	})
}

// reporting runs c on words.
func reporting(filter string, c config, words pipeline.Stream[string]) pipeline.Stream[string] {
	c = withReports(filter, c)
	return correlate.Stage(c, correlate.NewTagged(c.Filter.Inputs(), words, keyAndInput))
}

// withReports has each function that c lacks emit the time, key and outcome.
func withReports(filter string, c config) config {
	start := time.Now()
	report := func(_ context.Context, m *match, emit func(string) error) error {
		return emit(fmt.Sprintf("%v %s %v", time.Since(start), m.Key, m.Outcome))
	}
	c.Filter = correlate.MustParse(filter)
	if c.OnMatch == nil {
		c.OnMatch = report
	}
	if c.OnPartial == nil {
		c.OnPartial = report
	}
	return c
}

func keyAndInput(word string) (key, input string) {
	key, input, _ = strings.Cut(word, ".")
	return key, input
}

func TestOutcomes(t *testing.T) {
	skipSlow := func(_ context.Context, m *match, _ func(string) error) error {
		m.Abort("slow")
		return nil
	}
	for name, c := range map[string]struct {
		filter       string
		config       config
		script, want string
	}{
		"keys do not mix":                   {"a + b", config{}, "x.a y.b noise x.b", "0s x matched, 0s y ended"},
		"a deadline fires in silence":       {"a ; b", config{Within: 5 * time.Minute}, "x.a 1h x.b", "5m0s x expired"},
		"an event on the deadline is late":  {"a ; b", config{Within: time.Second}, "x.a 1s x.b", "1s x expired"},
		"a step restarts only the gap":      {"a ; b ; c", config{Within: 5 * time.Second, Gap: 3 * time.Second}, "x.a y.a 2500ms x.b 1h", "3s y stalled, 5s x expired"},
		"repeats extend nothing":            {"a + b", config{Gap: 3 * time.Second}, "x.a 2s x.a 1h", "2s x replaced, 3s x stalled"},
		"branches have their own deadlines": {"a + b || c + d", config{Within: 3 * time.Second}, "x.a 1s x.c 1h", "3s x expired, 4s x expired"},
		"huge limits do not overflow":       {"a + b", config{Within: math.MaxInt64, MaxKeys: math.MaxInt}, "1s x.a 1h x.b", "1h0m1s x matched"},
		"the longest silent key is evicted": {"a + b", config{MaxKeys: 2}, "x.a y.a x.a z.a x.b", "0s x replaced, 0s y evicted, 0s x matched, 0s z ended"},
		"an evicted key can begin afresh":   {"a + b", config{MaxKeys: 2}, "x.a y.a z.a x.a x.b", "0s x evicted, 0s y evicted, 0s x matched, 0s z ended"},
		"its partner goes first":            {"a + b", config{MaxKeys: 2}, "x.a y.a z.a x.b y.b z.b", "0s x evicted, 0s x evicted, 0s y matched, 0s z matched"},
		"an event is replaced once":         {"(a + b) | (a + c)", config{}, "x.a x.a", "0s x replaced, 0s x ended"},
		"and not while a step keeps it":     {"a + b || a ; c", config{}, "x.a x.a x.b x.c", "0s x matched, 0s x matched"},
		"keys with no state evict nothing":  {"a ; b || c", config{MaxKeys: 1}, "x.a y.b z.c x.b", "0s z matched, 0s x matched"},
		"OnPartial can finish a branch":     {"a ; b || c + slow:d", config{Gap: 2 * time.Second, OnPartial: skipSlow}, "x.a 1s x.c 1h", "2s x matched"},
	} {
		synctest.Test(t, func(t *testing.T) {
			got, err := reporting(c.filter, c.config, script(c.script)).Collect(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, strings.Join(got, ", "), name)
		})
	}
}

func TestUntilReportsWhatIsLeftAndCancellingDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		words := make(chan string, 1)
		words <- "x.a"
		got, err := pipeline.Until(reporting("a + b", config{}, pipeline.FromChan(words)), ctx.Done()).Collect(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"1s x ended"}, got)

		ctx, cancel = context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		words <- "x.a"
		got, err = reporting("a + b", config{Within: time.Hour}, pipeline.FromChan(words)).Collect(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Empty(t, got)
	})
}

func TestTheFirstErrorEndsTheCalls(t *testing.T) {
	failure := errors.New("no room")
	for _, words := range []string{"x.a x.b y.a y.b", "x.a y.a", "x.a y.a 1h", "x.a y.a z.a z.b", "x.a x.a x.b"} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			fail := func(context.Context, *match, func(string) error) error {
				calls++
				return failure
			}
			c := config{OnMatch: fail, OnPartial: fail, Within: time.Second, MaxKeys: 2}
			require.ErrorIs(t, reporting("a + b", c, script(words)).Drain(t.Context()), failure)
			assert.Equal(t, 1, calls, words)
		})
	}
}

func TestAnUnknownTagFailsTheRun(t *testing.T) {
	err := reporting("a + b", config{}, script("x.c")).Drain(t.Context())
	assert.ErrorContains(t, err, `unknown input "c"; the source has ["a" "b"]`)
}

func TestALoopThatRunsDryGetsThePartialMatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, err := pipeline.Loop(script("x.a"), func(words pipeline.Stream[string]) pipeline.Stream[string] {
			return reporting("a + b", config{Within: time.Hour}, words)
		}, func(report string) []string {
			return map[string][]string{"0s x ended": {"y.a", "y.b"}}[report]
		}).Collect(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"0s x ended", "0s y matched"}, got)
	})
}

// Each round leaves a key that holds only an abort, and ends with the loop dry. A
// stage that looked at all of them each time would take a hundred times as long.
func TestALoopThatRunsDryPassesOverTheKeysOfEarlierRounds(t *testing.T) {
	const rounds = 30_000
	c := config{OnPartial: func(_ context.Context, m *match, emit func(string) error) error {
		m.Abort("l")
		return emit(m.Key)
	}}
	keys, err := pipeline.Loop(script("0.a"), func(words pipeline.Stream[string]) pipeline.Stream[string] {
		return reporting("a + l:b", c, words)
	}, func(key string) []string {
		if n, _ := strconv.Atoi(key); n+1 < rounds {
			return []string{fmt.Sprint(n+1, ".a")}
		}
		return nil
	}).Collect(t.Context())
	require.NoError(t, err)
	assert.Len(t, keys, rounds)
}

func TestReadingAnInputThroughAnotherSourcePanicsWithItsName(t *testing.T) {
	log := correlate.NewTagged([]string{"a"}, script("x.a"), keyAndInput)
	number := correlate.NewInput("n", pipeline.FromSlice([]int{1}), func(int) string { return "x" })
	for _, read := range []func(*match){func(m *match) { log.Event(m, "n") }, func(m *match) { log.Events(m, "n") }} {
		require.NoError(t, correlate.Stage(config{
			Filter: correlate.MustParse("a + n"),
			OnMatch: func(_ context.Context, m *match, _ func(string) error) error {
				assert.PanicsWithValue(t, `correlate: input "n" holds int, not string`, func() { read(m) })
				return nil
			},
			OnPartial: correlate.Discard[string, string],
		}, log, number).Drain(t.Context()))
	}
}

func TestConcurrentRunsPairEveryKeyAcrossTypes(t *testing.T) {
	const n = 5000
	req := correlate.NewInput("request", count(n, newRequest), requestID)
	res := correlate.NewInput("response", count(n, func(i int) *response { return &response{id: n - 1 - i} }), func(r *response) int { return r.id })
	f, err := correlate.Compile(correlate.All(req.Pattern(), res.Pattern()))
	require.NoError(t, err)
	stage := correlate.Stage(correlate.Config[int, int]{
		Filter: f,
		OnMatch: func(_ context.Context, m *correlate.Match[int], emit func(int) error) error {
			x, _ := req.Event(m)
			assert.Equal(t, x.id, res.Events(m)[0].id)
			return emit(x.id)
		},
		OnPartial: correlate.Discard[int, int],
	}, req, res)
	var runs errgroup.Group
	for range 3 {
		runs.Go(func() error {
			ids, err := stage.Collect(t.Context())
			slices.Sort(ids)
			assert.Len(t, slices.Compact(ids), n)
			return err
		})
	}
	require.NoError(t, runs.Wait())
}

func TestANilEventIsStillAnEvent(t *testing.T) {
	result := correlate.NewInput("result", pipeline.FromSlice([]error{nil}), correlate.NoKey)
	got, err := correlate.Stage(correlate.Config[struct{}, bool]{
		Filter: correlate.MustParse("result"),
		OnMatch: func(_ context.Context, m *correlate.Match[struct{}], emit func(bool) error) error {
			event, held := result.Event(m)
			return emit(held && event == nil)
		},
		OnPartial: correlate.Discard[struct{}, bool],
	}, result).Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []bool{true}, got)
}

func TestABurstOfKeysIsSmallGivesItsMemoryBackAndSparesTheRest(t *testing.T) {
	const burst = 100_000
	synctest.Test(t, func(t *testing.T) {
		words := pipeline.From(func(_ context.Context, emit func(string) error) (err error) {
			before := liveHeap()
			phase := func(input string, survivors ...string) (bytesPerKey float64) {
				for key := range burst {
					err = emit(fmt.Sprint(key, ".", input))
				}
				for _, word := range survivors {
					err = emit(word)
				}
				time.Sleep(time.Second)
				return (liveHeap() - before) / burst
			}
			assert.Less(t, phase("a", "x.a", "y.c", "z.c"), 300.0)
			assert.Less(t, phase("b"), 40.0)
			_ = emit("z.d")
			time.Sleep(time.Hour)
			return err
		})
		reports := reporting("a + b || c + d", config{Within: time.Minute}, words)
		var late []string
		seen := 0
		require.NoError(t, reports.Each(t.Context(), func(_ context.Context, report string) error {
			if seen++; seen > burst {
				late = append(late, report)
			}
			return nil
		}))
		assert.Equal(t, []string{"2s z matched", "1m0s x expired", "1m0s y expired"}, late)
	})
}

func TestMistakesPanicWhereTheStageIsDeclared(t *testing.T) {
	self := func(word string) string { return word }
	for _, c := range []struct {
		want, inputs string
		change       func(*config)
	}{
		{`unknown input "bb"; the filter has ["a" "b"]`, "a bb", func(*config) {}},
		{`Stage: input "b" has no source`, "a", func(*config) {}},
		{`Stage: input "a" has two sources`, "a b a", func(*config) {}},
		{`unknown label "k"; the filter has ["l"]`, "a b", func(c *config) { c.Aborted = []string{"k"} }},
		{"Stage: no Filter", "a b", func(c *config) { c.Filter = nil }},
		{"Stage: nil OnMatch", "a b", func(c *config) { c.OnMatch = nil }},
		{"Stage: nil OnPartial; use Discard to drop partial matches", "a b", func(c *config) { c.OnPartial = nil }},
		{"Stage: negative Within, Gap or MaxKeys", "a b", func(c *config) { c.Gap = -1 }},
		{"Stage: negative Lateness or Idle", "a b", func(c *config) { c.Lateness = -1 }},
		{"Stage: Lateness and Idle need sources with At", "a b", func(c *config) { c.Idle = 1 }},
	} {
		cfg := config{Filter: correlate.MustParse("l:a + b"), OnMatch: correlate.Discard[string, string], OnPartial: correlate.Discard[string, string]}
		c.change(&cfg)
		var sources []correlate.Source[string]
		for name := range strings.FieldsSeq(c.inputs) {
			sources = append(sources, correlate.NewInput(name, script(""), self))
		}
		assert.PanicsWithValue(t, "correlate: "+c.want, func() { correlate.Stage(cfg, sources...) })
	}
	assert.PanicsWithValue(t, "correlate: NewInput: nil key function", func() { correlate.NewInput[int]("a", script(""), nil) })
	assert.PanicsWithValue(t, "correlate: NewTagged: nil tag function", func() { correlate.NewTagged[int](nil, script(""), nil) })
}
