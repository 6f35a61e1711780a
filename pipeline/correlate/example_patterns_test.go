package correlate_test

import (
	"fmt"
	"strings"

	"github.com/braid/braid/pipeline/correlate"
)

// offer gives m the words of a trace. The word "a=1" is an event of the input a.
func offer(m *correlate.Machine[string], trace string) {
	for word := range strings.FieldsSeq(trace) {
		input, _, _ := strings.Cut(word, "=")
		m.Offer(input, word)
	}
}

// show prints a heading and the events of the inputs.
func show(heading string, t *correlate.Trigger[string], inputs ...string) {
	for _, input := range inputs {
		if event, ok := t.Event(input); ok {
			heading += " " + event
		}
	}
	fmt.Println(heading)
}

// A slow source is joined with the latest event of a fast one.
func Example_twoRates() {
	m := correlate.NewMachine(correlate.MustParse("speed + position"), func(t *correlate.Trigger[string]) {
		show("fix", t, "position", "speed")
	})
	offer(m, "speed=50 speed=52 speed=55 position=P speed=54 position=Q")
	// Output:
	// fix position=P speed=55
	// fix position=Q speed=54
}

// Two results race, but their receiver needs a before b. A producer that runs a
// whole round ahead loses a result; where one can, use pipeline.Zip.
func Example_race() {
	m := correlate.NewMachine(correlate.MustParse("a + b"), func(t *correlate.Trigger[string]) {
		show("deliver", t, "a", "b")
	})
	offer(m, "a=1 b=1 b=2 a=2")
	// Output:
	// deliver a=1 b=1
	// deliver a=2 b=2
}

// Labels tell which of two events came first.
func Example_earliest() {
	m := correlate.NewMachine(correlate.MustParse("ab:(a ; b) | ba:(b ; a)"), func(t *correlate.Trigger[string]) {
		if t.Is("ab") {
			show("earliest", t, "a")
		} else {
			show("earliest", t, "b")
		}
	})
	offer(m, "a=1 b=2 b=3 a=4")
	// Output:
	// earliest a=1
	// earliest b=3
}

// The filter that finds the earliest of two events finds the most recent too.
func Example_mostRecent() {
	m := correlate.NewMachine(correlate.MustParse("ab:(a ; b) | ba:(b ; a)"), func(t *correlate.Trigger[string]) {
		if t.Is("ab") {
			show("most recent", t, "b")
		} else {
			show("most recent", t, "a")
		}
	})
	offer(m, "a=1 b=2 b=3 a=4")
	// Output:
	// most recent b=2
	// most recent a=4
}

// One event finishes both alternatives, and the transformer runs once.
func Example_doubleMatchOnce() {
	m := correlate.NewMachine(correlate.MustParse("(a + b) | (a + c)"), func(*correlate.Trigger[string]) {
		fmt.Println("notify")
	})
	offer(m, "c b a")
	// Output: notify
}

// One event finishes both alternatives, and the transformer serves each.
func Example_doubleMatchBoth() {
	m := correlate.NewMachine(correlate.MustParse("ab:(a + b) | ac:(a + c)"), func(t *correlate.Trigger[string]) {
		if t.Is("ab") {
			show("forward", t, "b")
		}
		if t.Is("ac") {
			show("forward", t, "c")
		}
	})
	offer(m, "c=1 b=2 a=3")
	// Output:
	// forward b=2
	// forward c=1
}

// One event finishes both alternatives, and the transformer prefers the first.
func Example_doubleMatchPriority() {
	m := correlate.NewMachine(correlate.MustParse("ab:(a + b) | ac:(a + c)"), func(t *correlate.Trigger[string]) {
		switch {
		case t.Is("ab"):
			show("forward", t, "b")
		case t.Is("ac"):
			show("forward", t, "c")
		}
	})
	offer(m, "c=1 b=2 a=3 c=4 a=5")
	// Output:
	// forward b=2
	// forward c=4
}

// A write between begin and commit is an error, which is known at the commit.
// The label clean is true either way, so dirty is tested first.
func Example_interleaving() {
	f := correlate.MustParse("begin ; (dirty:(write ; commit) | clean:commit)")
	m := correlate.NewMachine(f, func(t *correlate.Trigger[string]) {
		switch {
		case t.Is("dirty"):
			show("conflict", t, "begin", "write")
		case t.Is("clean"):
			show("success", t, "begin")
		}
	})
	offer(m, "write=1 begin=2 commit begin=3 write=4 commit")
	// Output:
	// success begin=2
	// conflict begin=3 write=4
}

// The array waits for all its sensors, and a control event takes one out or puts
// it back. Taking out the last that is missing releases the reading at once.
func Example_sensorArray() {
	f := correlate.MustParse("s1:a1 + s2:a2 + s3:a3 || m1:c1 || m2:c2 || m3:c3")
	m := correlate.NewMachine(f, func(t *correlate.Trigger[string]) {
		if t.Is("s1") && t.Is("s2") && t.Is("s3") {
			show("reading", t, "a1", "a2", "a3")
		}
		for _, n := range []string{"1", "2", "3"} {
			if t.Is("m" + n) {
				t.Toggle("s" + n)
			}
		}
	})
	offer(m, "a1=20 a2=21 c3 a2=22 a1=23 c3 a1=24 a2=25 a3=26")
	// Output:
	// reading a1=20 a2=21
	// reading a1=23 a2=22
	// reading a1=24 a2=25 a3=26
}

// Each mode is a branch, and a control event revives one and aborts the others.
func Example_modes() {
	f := correlate.MustParse("m1:(a + b) || m2:(a ; c) || m3:b || to-m1:c1 || to-m2:c2 || to-m3:c3")
	modes := []string{"m1", "m2", "m3"}
	m := correlate.NewMachine(f, func(t *correlate.Trigger[string]) {
		for _, mode := range modes {
			if t.Is(mode) {
				show(mode, t, "a", "b", "c")
			}
			if t.Is("to-" + mode) {
				t.Revive(mode)
				for _, other := range modes {
					if other != mode {
						t.Abort(other)
					}
				}
			}
		}
	})
	m.Abort("m2")
	m.Abort("m3")
	offer(m, "a=1 c=2 b=3 c2 a=4 b=5 c=6 c3 b=7")
	// Output:
	// m1 a=1 b=3
	// m2 a=4 c=6
	// m3 b=7
}

// Every period gets one verdict: a sample as soon as all three readings are in,
// or else a miss at the next tick. The shorter tick ; (full:(a + b + c) | missed:tick)
// uses up that tick, and so does not watch the period after a miss.
func Example_periodicCheck() {
	f := correlate.MustParse("open:tick || watch:(full:(a + b + c) | missed:tick)")
	m := correlate.NewMachine(f, func(t *correlate.Trigger[string]) {
		switch {
		case t.Is("open"):
			t.Abort("open")
			t.Revive("watch")
		case t.Is("full"):
			show("sample", t, "a", "b", "c")
			t.Abort("watch")
			t.Revive("open")
		case t.Is("missed"):
			show("missed, with only", t, "a", "b", "c")
		}
	})
	m.Abort("watch")
	offer(m, "tick a=1 b=2 c=3 tick a=4 tick b=5 tick c=6 b=7 a=8")
	// Output:
	// sample a=1 b=2 c=3
	// missed, with only a=4
	// missed, with only b=5
	// sample a=8 b=7 c=6
}
