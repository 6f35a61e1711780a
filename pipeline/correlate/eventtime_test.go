package correlate_test

import (
	"context"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// stampedScript is a source for words such as "k.a@7", which is stamped with the
// seventh second of 1970. A word without a key and input is a heartbeat.
func stampedScript(inputs, text string) correlate.Source[string] {
	return stampedWords(inputs, script(text))
}

func stampedWords(inputs string, words pipeline.Stream[string]) correlate.Source[string] {
	return correlate.NewTagged(strings.Fields(inputs), words, func(word string) (key, input string) {
		word, _, _ = strings.Cut(word, "@")
		return keyAndInput(word)
	}).At(func(word string) time.Time {
		_, digits, _ := strings.Cut(word, "@")
		seconds, _ := strconv.ParseInt(digits, 10, 64)
		return time.Unix(seconds, 0)
	})
}

func TestEventTime(t *testing.T) {
	const s = time.Second
	const year1, year9999 = "-62135596800", "253402300799"
	for name, c := range map[string]struct {
		filter  string
		config  config
		scripts []string // one for a and b, or one for each
		want    string
	}{
		"only stamps move the clock":          {"a + b", config{Within: 5 * s}, []string{"x.a@0 1h x.b@4"}, "1h0m0s x matched"},
		"a stamp on the deadline is late":     {"a ; b", config{Within: 5 * s}, []string{"x.a@0 x.b@5"}, "0s x expired"},
		"a heartbeat moves the clock":         {"a + b", config{Gap: 5 * s}, []string{"x.a@0 1s @4 1s @5 1h"}, "2s x stalled"},
		"the end does not":                    {"a + b", config{Within: 5 * s, Lateness: 9 * s}, []string{"x.a@0 y.a@5"}, "0s x expired, 0s y ended"},
		"lateness puts events in order":       {"a ; b", config{Lateness: 3 * s}, []string{"x.b@4 x.a@1 1s @8 1h"}, "1s x matched"},
		"an event past it is late":            {"a ; b", config{Lateness: 3 * s}, []string{"x.b@4 x.a@0"}, "0s x late"},
		"a late event changes nothing":        {"a + b", config{}, []string{"x.a@4 x.b@3 x.a@3 x.b@4"}, "0s x late, 0s x late, 0s x matched"},
		"a source that is ahead waits":        {"a ; b", config{Within: 5 * s}, []string{"1h x.a@0", "x.b@1 y.b@99"}, "1h0m0s x matched"},
		"ties go to the earlier source":       {"a ; b", config{Lateness: s}, []string{"1h @1 x.a@0 y.a@1", "y.b@1"}, "1h0m0s y matched, 1h0m0s x ended"},
		"a silent source holds the rest":      {"a + b", config{Within: 5 * s}, []string{"x.a@0 @9", "1h"}, "1h0m0s x expired"},
		"unless it is idle":                   {"a + b", config{Within: 5 * s, Idle: time.Minute}, []string{"x.a@0 @9", "1h x.b@1"}, "1m0s x expired, 1h0m0s x late"},
		"it is waited for once it is back":    {"a ; b", config{Idle: time.Minute}, []string{"@0 1h @5 30s x.a@6", "@1 1h1s x.b@7"}, "1h0m30s x matched"},
		"silence ends the wait for order":     {"a + b", config{Lateness: 9 * s, Idle: time.Minute}, []string{"x.a@0 30s x.b@2 1h y.a@1"}, "1m30s x matched, 1h0m30s y late"},
		"also for a repeat of the last stamp": {"a + b", config{Lateness: 9 * s, Idle: time.Minute}, []string{"x.a@0 1h x.b@0 1h"}, "1h1m0s x matched"},
		"but not that of one source alone":    {"a ; b", config{Lateness: 9 * s, Idle: time.Minute}, []string{"@10 1h", "@9 x.b@12 y.b@8"}, ""},
		"stamps may be ages apart":            {"a + b", config{Within: 5 * s, Lateness: s}, []string{"x.a@" + year1 + " y.a@0 y.b@1 z.a@2 z.b@" + year9999 + " y.a@3"}, "0s x expired, 0s y matched, 0s z expired, 0s y late, 0s z ended"},
		"huge limits do not overflow":         {"a ; b", config{Within: math.MaxInt64, Lateness: math.MaxInt64, Idle: math.MaxInt64}, []string{"x.b@1000000000 1h x.a@0"}, "1h0m0s x matched"},
	} {
		synctest.Test(t, func(t *testing.T) {
			sources := []correlate.Source[string]{stampedScript("a b", c.scripts[0])}
			if len(c.scripts) == 2 {
				sources = []correlate.Source[string]{stampedScript("a", c.scripts[0]), stampedScript("b", c.scripts[1])}
			}
			got, err := correlate.Stage(withReports(c.filter, c.config), sources...).Collect(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, strings.Join(got, ", "), name)
		})
	}
}

func second(i int) time.Time { return time.Unix(int64(i), 0) }

func TestAFastSourceStaysCloseToASlowOne(t *testing.T) {
	const n = 20_000
	synctest.Test(t, func(t *testing.T) {
		var ordered atomic.Int64
		self := func(i int) int { return i }
		order := correlate.NewInput("order", count(n, func(i int) int {
			ordered.Add(1)
			return i
		}), self).At(second)
		payment := correlate.NewInput("payment", count(n, func(i int) int {
			time.Sleep(time.Minute)
			assert.Less(t, ordered.Load(), int64(i+1000))
			return i
		}), self).At(func(i int) time.Time { return second(i + 30) })
		tell := func(_ context.Context, m *correlate.Match[int], emit func(correlate.Outcome) error) error {
			return emit(m.Outcome)
		}
		got := map[correlate.Outcome]int{}
		require.NoError(t, correlate.Stage(correlate.Config[int, correlate.Outcome]{
			Filter: correlate.MustParse("order ; payment"), Within: time.Minute, MaxKeys: 31, OnMatch: tell, OnPartial: tell,
		}, order, payment).Each(t.Context(), func(_ context.Context, o correlate.Outcome) error {
			got[o]++
			return nil
		}))
		assert.Equal(t, map[correlate.Outcome]int{correlate.Matched: n}, got)
	})
}

func TestTwoInputsMayBePartsOfOneStream(t *testing.T) {
	const n = 5000
	synctest.Test(t, func(t *testing.T) {
		log := count(n, func(i int) int { return i })
		part := func(name string, last bool) correlate.Source[string] {
			events := pipeline.Filter(log, func(_ context.Context, i int) (bool, error) { return (i == n-1) == last, nil })
			return correlate.NewInput(name, events, func(int) string { return "x" }).At(second)
		}
		got, err := correlate.Stage(withReports("a ; b", config{}), part("a", false), part("b", true)).Collect(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"0s x matched"}, got)
	})
}

func TestABurstOfUnorderedEventsGivesItsMemoryBack(t *testing.T) {
	const burst = 100_000
	synctest.Test(t, func(t *testing.T) {
		stamps := pipeline.From(func(_ context.Context, emit func(int) error) (err error) {
			before := liveHeap()
			for i := range burst {
				err = emit(i ^ 1)
			}
			_ = emit(3 * burst)
			time.Sleep(time.Second)
			assert.Less(t, (liveHeap()-before)/burst, 30.0)
			return err
		})
		tick := correlate.NewInput("tick", stamps, correlate.NoKey).At(second)
		previous := -1
		require.NoError(t, correlate.Stage(correlate.Config[struct{}, int]{
			Filter:   correlate.MustParse("tick"),
			Lateness: burst * time.Second,
			OnMatch: func(_ context.Context, m *correlate.Match[struct{}], _ func(int) error) error {
				i, _ := tick.Event(m)
				assert.Greater(t, i, previous)
				previous = i
				return nil
			},
			OnPartial: correlate.Discard[struct{}, int],
		}, tick).Drain(t.Context()))
		assert.Equal(t, 3*burst, previous)
	})
}

func TestSourcesMustAgreeOnTheClock(t *testing.T) {
	plain := correlate.NewTagged([]string{"b"}, script(""), keyAndInput)
	assert.PanicsWithValue(t, `correlate: Stage: the source of ["b"] lacks At, which another has`, func() {
		correlate.Stage(withReports("a + b", config{}), stampedScript("a", ""), plain)
	})
	assert.PanicsWithValue(t, "correlate: At: nil stamp function", func() { plain.At(nil) })
	assert.PanicsWithValue(t, "correlate: At: nil stamp function", func() { correlate.NewInput("a", script(""), correlate.NoKey).At(nil) })
}
