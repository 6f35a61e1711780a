package correlate_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// live plays a script into a channel that never fills, so its events come on time
// however slowly they are read.
func live(t *testing.T, text string) pipeline.Stream[string] {
	words := make(chan string, len(text))
	go func() {
		defer close(words)
		assert.NoError(t, script(text).ToChan(t.Context(), words))
	}()
	return pipeline.FromChan(words)
}

// Each match of c holds the consumer up for as long as its key says.
func TestASlowConsumerExpiresNothingThatCameInTime(t *testing.T) {
	backlog := strings.Repeat("0s.c ", 1000)
	for name, c := range map[string]struct{ script, want string }{
		"a partner in time":                {"x.a 10m.c 1m x.b 1h", "10m0s x matched"},
		"a late partner":                   {"x.a 10m.c 6m x.b 1h", "10m0s x expired"},
		"no partner":                       {"x.a 10m.c 1h", "10m0s x expired"},
		"no partner before the end":        {"x.a 10m.c 6m", "10m0s x expired"},
		"both wait, too far apart":         {"10m.c 1m x.a 6m x.b 1h", "10m0s x expired"},
		"waiting does not put off the end": {"4m.c 1m x.a 1h", "6m0s x expired"},
		"a hold-up ends on the deadline":   {"x.a 5m.c 1m x.b 1h", "5m0s x matched"},
		"a partner behind a full queue":    {"x.a 10m.c 1m " + backlog + "1m x.b 1h", "10m0s x matched"},
		"and after a far longer hold-up":   {"x.a 1h.c 1m " + backlog + "1m x.b 2h", "1h0m0s x matched"},
		"a partner in a slow queue":        {"x.a " + strings.Repeat("1m.c ", 100) + "x.b 2h", "1h40m0s x matched"},
		"no partner in a slow queue":       {"x.a " + strings.Repeat("1m.c ", 100) + "2h", "12m0s x expired"},
		"a backlog that drains in time":    {"x.a " + strings.Repeat("1s.c ", 700) + "1m x.b 1h", "11m40s x matched"},
		"the clock goes on after a stop":   {"x.a 6m.c 1m " + backlog + "1h", "9m59.999s x expired"},
	} {
		for _, merged := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				sources := []correlate.Source[string]{correlate.NewTagged([]string{"a", "b", "c"}, live(t, c.script), keyAndInput)}
				filter := "a ; b || c"
				if merged {
					filter += " || d"
					sources = append(sources, correlate.NewTagged([]string{"d"}, script(""), keyAndInput))
				}
				report := func(_ context.Context, m *match, emit func(string) error) error {
					return emit(m.Key + " " + m.Outcome.String())
				}
				var got []string
				stage := correlate.Stage(config{Filter: correlate.MustParse(filter), Within: 5 * time.Minute, OnMatch: report, OnPartial: report}, sources...)
				require.NoError(t, stage.Each(t.Context(), func(_ context.Context, report string) error {
					if pause, err := time.ParseDuration(strings.Fields(report)[0]); err == nil {
						time.Sleep(pause)
					} else {
						got = append(got, fmt.Sprint(time.Since(start), " ", report))
					}
					return nil
				}))
				assert.Equal(t, []string{c.want}, got, "%s; merged: %v", name, merged)
			})
		}
	}
}

// The source always outruns the consumer. One order in fifty is never paid.
func TestABacklogDelaysADeadlineByLessThanThreeLimitsAndSplitsNoPair(t *testing.T) {
	for _, c := range []struct {
		limits config
		work   time.Duration
	}{
		{config{Within: time.Second}, 10 * time.Millisecond},
		{config{Gap: time.Second}, 10 * time.Millisecond},
		{config{Within: time.Second}, 100 * time.Microsecond},
		{config{Within: 5 * time.Minute}, 100 * time.Millisecond},
		{config{Within: time.Second}, 200 * time.Millisecond}, // the queue alone takes far longer than the limit
	} {
		synctest.Test(t, func(t *testing.T) {
			limit, sent := c.limits.Within+c.limits.Gap, sync.Map{}
			flood := pipeline.FromSeq(func(yield func(string) bool) {
				for i := 0; ; i++ {
					if key := fmt.Sprint("unpaid", i); i%50 == 0 {
						sent.Store(key, time.Now())
						if !yield(key + ".order") {
							return
						}
					}
					if !yield(fmt.Sprint(i, ".order")) || !yield(fmt.Sprint(i, ".payment")) {
						return
					}
				}
			})
			expired := 0
			require.NoError(t, pipeline.Take(reporting("order + payment", c.limits, flood), int(8*limit/c.work)+500).Each(t.Context(), func(_ context.Context, report string) error {
				if fields := strings.Fields(report); fields[2] != "matched" {
					at, unpaid := sent.Load(fields[1])
					require.True(t, unpaid, report)
					if expired++; expired == 1 || 128*c.work < 2*limit {
						assert.WithinRange(t, time.Now(), at.(time.Time).Add(limit), at.(time.Time).Add(3*limit), report)
					}
				}
				time.Sleep(c.work)
				return nil
			}))
			assert.Greater(t, expired, 5)
		})
	}
}

func TestADeadlineFiresThoughItsOwnKeyFloodsTheQueue(t *testing.T) {
	for _, noise := range []string{"x.a", "x.c"} {
		synctest.Test(t, func(t *testing.T) {
			flood := pipeline.FromSeq(func(yield func(string) bool) {
				for word := "x.a"; yield(word); word = noise {
				}
			})
			start := time.Now()
			work := func(_ context.Context, m *match, emit func(string) error) error {
				if m.Outcome == correlate.Expired {
					return emit(m.Key)
				}
				time.Sleep(time.Millisecond)
				return nil
			}
			c := config{Within: time.Second, OnMatch: work, OnPartial: work}
			require.NoError(t, pipeline.Take(reporting("a + b || c", c, flood), 1).Drain(t.Context()))
			assert.Less(t, time.Since(start), 3*time.Second)
		})
	}
}
