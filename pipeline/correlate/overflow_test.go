package correlate_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// An outage is a log in which each later input trails the first by lag keys, except
// that they pause once and then catch up, by some keys for each new one.
type outage struct {
	filter                       string
	inputs                       []string
	maxKeys, lag, pause, catchUp int
}

func (o outage) keys() int { return 2*o.pause + 10*o.maxKeys }

// matches returns the keys that matched, and how many reports of eviction there were.
func (o outage) matches(t *testing.T) (matched map[int]bool, evicted int) {
	log := pipeline.FromSeq(func(yield func(traced) bool) {
		answered := 0
		answer := func(limit int) {
			for ; answered < limit; answered++ {
				for _, input := range o.inputs[1:] {
					yield(traced{key: answered, input: input})
				}
			}
		}
		for key := range o.keys() {
			yield(traced{key: key, input: o.inputs[0]})
			if key < o.maxKeys || key >= o.maxKeys+o.pause {
				answer(min(key+1-o.lag, answered+o.catchUp))
			}
		}
		answer(o.keys())
	})
	matched = map[int]bool{}
	note := func(_ context.Context, m *correlate.Match[int], _ func(int) error) error {
		switch m.Outcome {
		case correlate.Matched:
			matched[m.Key] = true
		case correlate.Evicted:
			evicted++
		}
		return nil
	}
	c := correlate.Config[int, int]{Filter: correlate.MustParse(o.filter), MaxKeys: o.maxKeys, OnMatch: note, OnPartial: note}
	require.NoError(t, correlate.Stage(c, correlate.NewTagged(c.Filter.Inputs(), log, tagTraced)).Drain(t.Context()))
	return matched, evicted
}

func TestAnOverflowLosesOnlyWhatDidNotFit(t *testing.T) {
	const atOnce = 1 << 30
	for _, o := range []outage{
		{"order + payment", []string{"order", "payment"}, 1000, 600, 1200, atOnce},
		{"order + payment", []string{"payment", "order"}, 1000, 990, 1200, atOnce},
		{"order + payment", []string{"order", "payment"}, 1000, 600, 20_000, atOnce},
		{"order + payment + parcel", []string{"order", "parcel", "payment"}, 1000, 600, 1200, atOnce},
		{"order + payment || refund ; refund", []string{"order", "payment"}, 1000, 600, 1200, atOnce},
	} {
		matched, evicted := o.matches(t)
		overflow := o.lag + o.pause + 1 - o.maxKeys
		assert.InDelta(t, o.keys()-overflow, len(matched), 1, o) // the first partner takes one key's place
		assert.LessOrEqual(t, evicted, (overflow+1)*len(o.inputs), o)
	}
}

func TestMatchingRecoversFromAnyOverflow(t *testing.T) {
	for _, o := range []outage{
		{"order + payment", []string{"order", "payment"}, 1000, 600, 1200, 2},
		{"order + payment", []string{"order", "payment"}, 1000, 950, 5000, 3},
		{"order + payment", []string{"order", "payment"}, 1000, 950, 80_000, 1 << 30}, // more than is remembered
	} {
		matched, _ := o.matches(t)
		for key := o.keys() - 5*o.maxKeys; key < o.keys(); key++ {
			require.True(t, matched[key], "%v: key %d", o, key)
		}
	}
}

func TestAFloodOfStrayEventsDoesNotLockOthersOut(t *testing.T) {
	var text string
	for key := range 20 {
		text += fmt.Sprint(key, ".b ")
	}
	got, err := reporting("a + b", config{MaxKeys: 4, OnPartial: correlate.Discard[string, string]}, script(text+"x.a y.a 0.b x.b y.b 0.a")).Collect(t.Context())
	require.NoError(t, err)
	assert.Len(t, got, 3)
}
