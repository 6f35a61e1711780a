package correlate_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline/correlate"
)

type trigger = correlate.Trigger[int]

// ticksWithoutReadings returns how many misses a periodic check reports for five ticks.
func ticksWithoutReadings(filter string, aborted ...string) (misses int) {
	m := correlate.NewMachine(correlate.MustParse(filter), func(t *trigger) {
		if t.Is("missed") {
			misses++
		} else {
			t.Abort("open")
			t.Revive("watch")
		}
	})
	for _, label := range aborted {
		m.Abort(label)
	}
	for tick := range 5 {
		m.Offer("t", tick)
	}
	return misses
}

func TestLiteralPeriodicCheckLeavesThePeriodAfterAMissUnwatched(t *testing.T) {
	assert.Equal(t, 2, ticksWithoutReadings("t ; (full:(a + b + c) | missed:t)"))
	assert.Equal(t, 4, ticksWithoutReadings("open:t || watch:(full:(a + b + c) | missed:t)", "watch"))
}

func TestUnknownNamesPanicAndLeaveTheMachineUsable(t *testing.T) {
	const label, input = `correlate: unknown label "a"; the filter has ["l"]`, `correlate: unknown input "l"; the filter has ["a" "b"]`
	var use func(*trigger)
	m := correlate.NewMachine(correlate.MustParse("l:a + b"), func(t *trigger) { use(t) })
	for _, c := range []struct {
		want string
		use  func(*trigger)
	}{
		{label, func(t *trigger) { t.Is("a") }},
		{label, func(t *trigger) { t.Abort("a") }},
		{label, func(t *trigger) { t.Revive("a") }},
		{label, func(t *trigger) { t.Toggle("a") }},
		{input, func(t *trigger) { t.Event("l") }},
		{input, func(t *trigger) { t.Events("l") }},
		{"correlate: Offer called by the transformer", func(*trigger) { m.Offer("a", 0) }},
	} {
		use = c.use
		m.Offer("a", 1)
		m.Offer("", 2)
		assert.PanicsWithValue(t, c.want, func() { m.Offer("b", 3) })
	}
	assert.PanicsWithValue(t, label, func() { m.Abort("a") })
	assert.PanicsWithValue(t, label, func() { m.Revive("a") })
}

func TestMisusePanics(t *testing.T) {
	f := correlate.MustParse("a")
	var kept *trigger
	keep := func(t *trigger) { kept = t }
	correlate.NewMachine(f, keep).Offer("a", 1)
	assert.PanicsWithValue(t, "correlate: a match was used after its transformer returned", func() { kept.Event("a") })
	assert.PanicsWithValue(t, "correlate: NewMachine: no filter", func() { correlate.NewMachine(nil, keep) })
	assert.PanicsWithValue(t, "correlate: NewMachine: nil transformer", func() { correlate.NewMachine[int](f, nil) })
}

func TestSimilarNamesStayApart(t *testing.T) {
	var got []int
	m := correlate.NewMachine(correlate.MustParse("axz + ayz"), func(t *trigger) {
		got = append(got, payload(t, "axz"), payload(t, "ayz"))
	})
	for event, input := range []string{"axz", "aqz", "ayz"} {
		m.Offer(input, event)
	}
	assert.Equal(t, []int{0, 2}, got)
}

func TestMatchedEventsAreNotKeptAlive(t *testing.T) {
	m := correlate.NewMachine(correlate.MustParse("a + b"), func(*correlate.Trigger[*[64]byte]) {})
	event := new([64]byte)
	ref := weak.Make(event)
	m.Offer("a", event)
	m.Offer("b", nil)
	runtime.GC()
	assert.Nil(t, ref.Value())
	runtime.KeepAlive(m)
}
