package correlate_test

import (
	"context"
	"fmt"
	"strings"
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
		"a backlog that drains slowly":     {"x.a " + strings.Repeat("1s.c ", 1000) + "1m x.b 1h", "16m40s x matched"},
		"the clock goes on after a stop":   {"x.a 10m.c 1m " + backlog + "1h", "13m59.999s x expired"},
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

func TestADeadlineFiresThoughASourceAlwaysOutrunsTheStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flood := pipeline.FromSeq(func(yield func(string) bool) {
			for word := "x.a"; yield(word); word = "y.c" {
			}
		})
		work := func(context.Context, *match, func(string) error) error {
			time.Sleep(time.Second)
			return nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		got, err := pipeline.Take(reporting("a ; b || c", config{Within: 5 * time.Millisecond, OnMatch: work}, flood), 1).Collect(ctx)
		require.NoError(t, err)
		assert.Contains(t, got[0], "x expired")
	})
}
