package correlate_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/braid/braid/pipeline/correlate"
)

// A naiveStage keeps an interpreter for each key, and finds deadlines by looking
// at all of them on every tick.
type naiveStage struct {
	seed    uint64
	timely  bool // reports say when they were made
	config  correlate.Config[int, string]
	keys    []*naiveKey      // next to be evicted first
	awaited map[int][]string // by evicted key, the inputs that it lacked
	now     time.Duration
	reports []string
}

type naiveKey struct {
	naive
	key            int
	began, stepped map[*term]time.Duration
}

// A traced is an event of a random trace.
type traced struct {
	key, serial int
	input       string // empty for one to ignore
	stamp       time.Duration
}

func (s *naiveStage) describe(at time.Duration, key int, outcome correlate.Outcome, v view) string {
	if !s.timely {
		at = 0
	}
	return fmt.Sprint(at, key, outcome, v)
}

func (s *naiveStage) report(key int, outcome correlate.Outcome, v view) {
	s.reports = append(s.reports, s.describe(s.now, key, outcome, v))
}

func (s *naiveStage) reportAlone(e traced, outcome correlate.Outcome) {
	s.report(e.key, outcome, view{events: map[string][]int{e.input: {e.serial}}})
}

func (s *naiveStage) newKey(key int) *naiveKey {
	k := &naiveKey{randomNaive(s.seed), key, map[*term]time.Duration{}, map[*term]time.Duration{}}
	for _, label := range s.config.Aborted {
		k.Abort(label)
	}
	return k
}

func (s *naiveStage) idle(k *naiveKey) bool {
	return !slices.ContainsFunc(terms(k.naive...), func(t *term) bool {
		return t.event != 0 || t.aborted != slices.Contains(s.config.Aborted, t.label)
	})
}

// held returns the events that the keys hold, in order.
func held(keys ...*naiveKey) (events []int) {
	for _, k := range keys {
		for _, t := range terms(k.naive...) {
			if t.event != 0 {
				events = append(events, t.event)
			}
		}
	}
	slices.Sort(events)
	return slices.Compact(events)
}

func (s *naiveStage) giveUp(k *naiveKey, branch *term, why correlate.Outcome) {
	s.report(k.key, why, naive{branch}.view(s.config.Filter))
	branch.empty()
}

func (s *naiveStage) giveUpAll(k *naiveKey, why correlate.Outcome) {
	for _, branch := range k.naive {
		if branch.holds() {
			s.giveUp(k, branch, why)
		}
	}
}

func (s *naiveStage) evict(k *naiveKey) {
	var lacks []string
	for _, branch := range k.naive {
		for _, t := range terms(branch) {
			if branch.holds() && t.op == 0 && t.event == 0 {
				lacks = append(lacks, t.input)
			}
		}
	}
	if _, known := s.awaited[k.key]; !known && len(lacks) > 0 {
		s.awaited[k.key] = lacks
	}
	if len(held(k)) == 0 {
		s.giveUp(k, k.naive[0], correlate.Evicted)
	}
	s.giveUpAll(k, correlate.Evicted)
}

func (s *naiveStage) tick() {
	s.now++
	for _, k := range s.keys {
		for _, branch := range k.naive {
			if branch.holds() && s.now-k.began[branch] == s.config.Within {
				s.giveUp(k, branch, correlate.Expired)
			}
			if branch.holds() && s.now-k.stepped[branch] == s.config.Gap {
				s.giveUp(k, branch, correlate.Stalled)
			}
		}
	}
	s.keys = slices.DeleteFunc(s.keys, s.idle)
}

func (s *naiveStage) tickUntil(t time.Duration) {
	for s.now < t {
		s.tick()
	}
}

func (s *naiveStage) offer(e traced) {
	k := s.newKey(e.key)
	known := slices.IndexFunc(s.keys, func(k *naiveKey) bool { return k.key == e.key })
	if known >= 0 {
		k = s.keys[known]
		s.keys = slices.Delete(s.keys, known, known+1)
	}
	before := held(k)
	for _, branch := range k.naive {
		if !branch.holds() {
			k.began[branch] = s.now
		}
		if branch.offer(e.input, e.serial) {
			k.stepped[branch] = s.now
		}
	}
	for _, serial := range before {
		if !slices.Contains(held(k), serial) {
			s.reportAlone(traced{key: e.key, serial: serial, input: e.input}, correlate.Replaced)
		}
	}
	k.settle(s.config.Filter, func(_ naive, v view) { s.report(e.key, correlate.Matched, v) })

	switch i := slices.Index(s.awaited[e.key], e.input); {
	case s.idle(k):
	case known >= 0:
		s.keys = append(s.keys, k)
	case i >= 0:
		s.awaited[e.key] = slices.Delete(s.awaited[e.key], i, i+1)
		s.keys = slices.Insert(s.keys, 0, k)
	default:
		delete(s.awaited, e.key)
		s.keys = append(s.keys, k)
	}
	if len(s.keys) > s.config.MaxKeys {
		s.evict(s.keys[0])
		s.keys = s.keys[1:]
	}
}

func (s *naiveStage) end() {
	for _, k := range s.keys {
		s.giveUpAll(k, correlate.Ended)
	}
}

// replay is event time by its definition: it takes the late events out of each
// source, sorts all the others, and plays them up to the newest stamp.
func (s *naiveStage) replay(sources [][]traced) {
	var sorted []traced
	var end time.Duration
	for _, source := range sources {
		var newest time.Duration
		for _, e := range source {
			switch newest = max(newest, e.stamp); {
			case e.input == "":
			case e.stamp < newest-s.config.Lateness:
				s.reportAlone(e, correlate.Late)
			default:
				sorted = append(sorted, e)
			}
		}
		end = max(end, newest)
	}
	slices.SortStableFunc(sorted, func(a, b traced) int { return cmp.Compare(a.stamp, b.stamp) })
	for _, e := range sorted {
		s.tickUntil(e.stamp)
		s.offer(e)
	}
	s.tickUntil(end)
	s.end()
}
