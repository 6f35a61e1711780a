// Package modeltest drives a primitive and a slow, obvious model of it through
// the same actions: every order of a few, and seeded orders of many.
package modeltest

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

var exhaustiveSteps = flag.Int("model.steps", defaultSteps, "try every order of this many actions")

const randomSteps = 60

// A Script makes the choices of one run of a scenario, in a synctest bubble.
type Script struct {
	ctx    context.Context
	steps  int
	played int
	choose func(n int) int
	fatalf func(format string, args ...any)
	trace  []string

	// What the model implies about waits, for AgreeOnWaits.
	waiting int
	waits   int64
	waited  time.Duration
}

// An Action does one thing to both the primitive and its model.
type Action struct {
	Name string
	Do   func()
}

// Check runs a scenario under every sequence of choices, and then under longer
// random ones. The scenario must choose the same way when given the same answers.
func Check(t *testing.T, scenario func(*Script)) {
	t.Run("every order", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			runs := 0
			for o := new(odometer); runs == 0 || o.advance(); runs++ {
				play(scenario, &Script{steps: *exhaustiveSteps, choose: o.choose, fatalf: t.Fatalf})
			}
			t.Logf("%d runs of %d actions", runs, *exhaustiveSteps)
		})
	})
	t.Run("long orders", func(t *testing.T) {
		if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
			if err := seed.Set("1"); err != nil {
				t.Fatal(err)
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) {
				choose := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }
				play(scenario, &Script{steps: randomSteps, choose: choose, fatalf: t.Fatalf})
			})
		})
	})
}

func play(scenario func(*Script), s *Script) {
	ctx, cancel := context.WithCancel(context.Background())
	defer synctest.Wait()
	defer cancel()
	s.ctx = ctx
	scenario(s)
}

// Long reports whether this is a random run, which can afford more choices.
func (s *Script) Long() bool { return s.steps == randomSteps }

// MayEnd reports whether to offer an action, such as Close, after which little
// more can happen. A long run keeps it for last.
func (s *Script) MayEnd() bool { return !s.Long() || s.played > randomSteps*3/4 }

// Choose returns a number below n.
func (s *Script) Choose(what string, n int) int {
	i := s.choose(n)
	s.trace = append(s.trace, fmt.Sprint(what, "=", i))
	return i
}

// Forms returns a function that says whether the next wait should use the
// select form. A short run uses one form throughout, and a long one mixes them.
func (s *Script) Forms() (selecting func() bool) {
	choose := func() bool { return s.Choose("select", 2) == 1 }
	if s.Long() {
		return choose
	}
	all := choose()
	return func() bool { return all }
}

// Play repeats: let a second pass, do one of the actions on offer, let every
// goroutine settle, and compare the primitive with its model.
func (s *Script) Play(offer func() []Action, compare func()) {
	for ; s.played < s.steps; s.played++ {
		time.Sleep(time.Second)
		s.waited += time.Duration(s.waiting) * time.Second
		actions := offer()
		a := actions[s.choose(len(actions))]
		s.trace = append(s.trace, a.Name)
		a.Do()
		synctest.Wait()
		compare()
	}
}

// Agree fails the run, with its actions so far, unless got is what the model wants.
func Agree[T comparable](s *Script, what string, got, want T) {
	if got != want {
		s.fatalf("%s: got %v, the model has %v, after\n%s", what, got, want, strings.Join(s.trace, "\n"))
	}
}

// AgreeOnWaits checks the figures that every primitive's Stats has, given how many
// requests wait in the model. Call it after every action. It assumes that one
// which adds a waiter removes none.
func (s *Script) AgreeOnWaits(waiting int, waits int64, waited time.Duration, modelWaiting int) {
	s.waits += int64(max(modelWaiting-s.waiting, 0))
	s.waiting = modelWaiting
	Agree(s, "Waiting", waiting, s.waiting)
	Agree(s, "Waits", waits, s.waits)
	Agree(s, "Waited", waited, s.waited)
}

// Count returns how many of a model's requests match.
func Count[R any](requests []R, matches func(R) bool) (n int) {
	for _, r := range requests {
		if matches(r) {
			n++
		}
	}
	return n
}

// An odometer counts through the sequences of choices, depth first.
type odometer struct {
	digits []digit
	next   int
}

type digit struct{ value, base int }

func (o *odometer) choose(n int) int {
	if o.next == len(o.digits) {
		o.digits = append(o.digits, digit{base: n})
	}
	o.next++
	return o.digits[o.next-1].value
}

func (o *odometer) advance() bool {
	o.next = 0
	for last := len(o.digits) - 1; last >= 0; last-- {
		if d := &o.digits[last]; d.value+1 < d.base {
			d.value++
			return true
		}
		o.digits = o.digits[:last]
	}
	return false
}
