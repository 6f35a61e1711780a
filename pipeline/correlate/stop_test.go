package correlate_test

import (
	"context"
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

type wordStream = pipeline.Stream[string]

// A shutdown is a run that is stopped after a minute.
type shutdown struct {
	stop chan struct{}

	mu         sync.Mutex
	unfinished []string
}

func newShutdown() *shutdown {
	s := &shutdown{stop: make(chan struct{})}
	time.AfterFunc(time.Minute, func() { close(s.stop) })
	return s
}

// unending emits the words of text, and stays open. Each word with a "!" then takes
// an hour to come through.
func unending(text string) wordStream {
	source := pipeline.From(func(ctx context.Context, emit func(string) error) error {
		for word := range strings.FieldsSeq(text) {
			_ = emit(word) // it delivers even after a stop
		}
		<-ctx.Done()
		return nil
	})
	return pipeline.Map(source, func(_ context.Context, word string) (string, error) {
		word, slow := strings.CutSuffix(word, "!")
		if slow {
			time.Sleep(time.Hour)
		}
		return word, nil
	})
}

func (s *shutdown) track(t *testing.T, words wordStream) wordStream {
	return pipeline.Track(words, func(word string, err error) {
		if err != nil {
			assert.ErrorIs(t, err, pipeline.ErrUnfinished)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.unfinished = append(s.unfinished, word)
		}
	})
}

func (s *shutdown) expect(t *testing.T, reports wordStream, want, unfinished string) {
	t.Helper()
	got, err := reports.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, strings.Join(got, ", "))
	assert.ElementsMatch(t, strings.Fields(unfinished), s.unfinished)
}

func TestAStopLeavesTrackedEventsForTheReplay(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		filter           string
		config           config
		scripts          []string // one for a and b, or one for each; untracked if it begins with "~"
		want, unfinished string
	}{
		"pending":                  {"a + b", config{}, []string{"x.a y.a x.b"}, "0s x matched", "y.a"},
		"matched in the drain":     {"a + b", config{}, []string{"x.a x.b!"}, "1h0m0s x matched", ""},
		"expired before the stop":  {"a + b", config{Within: s}, []string{"x.a"}, "1s x expired", ""},
		"expired in the drain":     {"a + b", config{Within: 90 * s}, []string{"x.a y.a!", ""}, "", "x.a y.a"},
		"evicted in the drain":     {"a + b", config{MaxKeys: 1}, []string{"x.a y.a!", ""}, "", "x.a y.a"},
		"ignored in the drain":     {"a ; b", config{}, []string{"", "x.b y.b!"}, "", "y.b"},
		"held by a second branch":  {"a || a + b", config{}, []string{"x.a"}, "0s x matched", "x.a"},
		"beside untracked events":  {"a + b", config{}, []string{"x.a", "~ y.b"}, "1m0s y ended", "x.a"},
		"with an untracked event":  {"a + b + (a ; a)", config{}, []string{"x.a", "~ x.b"}, "1m0s x ended", "x.a"},
		"stamped":                  {"a + b", config{}, []string{"x.a@1 y.a@2 x.b@3!"}, "1h0m0s x matched", "y.a@2"},
		"due within the lateness":  {"a + b", config{Within: 5 * s, Lateness: 9 * s}, []string{"x.a@1 @12"}, "", "x.a@1"},
		"waiting for stragglers":   {"a + b", config{Lateness: 9 * s}, []string{"x.a@1 x.b@5"}, "", "x.a@1 x.b@5"},
		"idle in the drain":        {"a + b", config{Lateness: 9 * s, Idle: 90 * s}, []string{"x.a@1 x.b@5 y.a@6!"}, "", "x.a@1 x.b@5 y.a@6"},
		"ahead of another source":  {"a + b", config{Within: 5 * s}, []string{"x.a@1", "x.b@4 y.b@99"}, "", "x.a@1 x.b@4 y.b@99"},
		"behind an untracked one":  {"a + b", config{Within: 5 * s}, []string{"x.a@1", "~ y.b@99"}, "1m0s y ended", "x.a@1"},
		"untracked ones still end": {"a + b", config{Lateness: 9 * s}, []string{"~ x.a@1 y.a@2", "~ x.b@5"}, "1m0s x matched, 1m0s y ended", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run := newShutdown()
				var sources []correlate.Source[string]
				for i, text := range c.scripts {
					text, untracked := strings.CutPrefix(text, "~")
					words, inputs := unending(text), "a b"
					if !untracked {
						words = run.track(t, words)
					}
					if len(c.scripts) > 1 {
						inputs = strings.Fields(inputs)[i]
					}
					if strings.Contains(c.scripts[0], "@") {
						sources = append(sources, stampedWords(inputs, words))
					} else {
						sources = append(sources, correlate.NewTagged(strings.Fields(inputs), words, keyAndInput))
					}
				}
				run.expect(t, pipeline.Until(correlate.Stage(withReports(c.filter, c.config), sources...), run.stop), c.want, c.unfinished)
			})
		})
	}
}

func TestAStopCountsWhereverItsUntilStands(t *testing.T) {
	pairs := func(words wordStream) wordStream { return reporting("a + b", config{}, words) }
	none := func(words wordStream) wordStream {
		return pipeline.Filter(words, func(context.Context, string) (bool, error) { return false, nil })
	}
	for name, build := range map[string]func(words wordStream, until func(wordStream) wordStream) wordStream{
		"before the stage": func(words wordStream, until func(wordStream) wordStream) wordStream {
			return pairs(pipeline.Buffer(until(words), 4))
		},
		"on another reader": func(words wordStream, until func(wordStream) wordStream) wordStream {
			return pipeline.Merge(pairs(words), until(none(words)))
		},
		"in another branch": func(words wordStream, until func(wordStream) wordStream) wordStream {
			return pipeline.Tee(words, pairs, func(words wordStream) wordStream { return until(none(words)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run := newShutdown()
				until := func(words wordStream) wordStream { return pipeline.Until(words, run.stop) }
				run.expect(t, build(run.track(t, unending("x.a y.a x.b")), until), "0s x matched", "y.a")
			})
		})
	}
}

func TestAStopOfOtherSourcesDoesNotHideTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newShutdown()
		reports := reporting("a + b", config{}, run.track(t, script("x.a 1h")))
		run.expect(t, pipeline.Merge(reports, pipeline.Until(unending(""), run.stop)), "1h0m0s x ended", "")
	})
}

func TestAStoppedLoopLeavesItsPendingEventsForTheReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := newShutdown()
		reports := pipeline.Loop(run.track(t, unending("x.a")), func(words wordStream) wordStream {
			slowly := pipeline.Map(words, func(_ context.Context, word string) (string, error) {
				time.Sleep(time.Hour)
				return word, nil
			})
			return reporting("a + b", config{}, slowly)
		}, func(string) []string { return nil })
		run.expect(t, pipeline.Until(reports, run.stop), "", "x.a")
	})
}
