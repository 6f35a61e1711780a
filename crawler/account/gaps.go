package account

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

// maxGapsOfAKind keeps an account short when each of many hosts fails in its own way.
const maxGapsOfAKind = 5

const resume = "Run the same command to resume."

// A Gap is something that a crawl should have taken in, and has not.
type Gap struct {
	What   string // such as "3 skipped: past the depth limit of 2"
	Remedy string // a sentence, or empty

	// The gap is about one seed, or else about a list of URLs, or neither.
	Seed string
	List List
}

// A survey is the part of an account that takes more than a glance at the store.
type survey struct {
	seeds []string
	gaps  []Gap
}

func (r *Reader) takeSurvey(ctx context.Context, run store.Run, counts store.Counts) (s survey, err error) {
	setup, err := r.store.Setup(ctx)
	for _, seed := range setup.Seeds {
		if seed.From == "" {
			s.seeds = append(s.seeds, seed.URL)
		}
	}
	if err != nil || run.State == store.Running {
		return s, err
	}
	if s.gaps, err = r.deadSeeds(ctx, s.seeds); err != nil {
		return s, err
	}
	if counts.Queued > 0 {
		s.gaps = append(s.gaps, Gap{What: human.Number(counts.Queued) + " still queued", Remedy: resume, List: List{Group: Queued}})
	}
	for _, outcome := range []store.Outcome{store.Skipped, store.Throttled, store.Blocked} {
		if counts.Outcomes[outcome] > 0 {
			gaps, err := r.postponed(ctx, outcome)
			if err != nil {
				return s, err
			}
			s.gaps = append(s.gaps, gaps...)
		}
	}
	if counts.Stale > 0 {
		s.gaps = append(s.gaps, Gap{
			What:   human.Number(counts.Stale) + " could not be had, so the old copy was kept",
			Remedy: "Run again later with --refresh.", List: List{Group: Stale},
		})
	}
	return s, nil
}

// deadSeeds returns a gap for each seed that led to no page.
func (r *Reader) deadSeeds(ctx context.Context, seeds []string) ([]Gap, error) {
	var gaps []Gap
	for _, seed := range seeds {
		end, err := r.follow(ctx, seed)
		if err != nil {
			return nil, err
		}
		gap := Gap{Seed: seed, What: "no page came of " + seed + ": "}
		switch {
		case end.Outcome == store.Broken, end.Outcome == store.Blocked, end.Outcome == store.Throttled:
			gap.What += end.Error
		case end.Outcome == "" && !end.Queued && end.URL != seed:
			gap.What += "it redirects to " + end.URL + ", which is outside the crawl"
			gap.Remedy = "Give that as a seed to follow it."
		default:
			continue
		}
		gaps = append(gaps, gap)
	}
	if more := len(gaps) - maxGapsOfAKind; more > 0 {
		gaps = append(gaps[:maxGapsOfAKind], Gap{What: "no page came of " + human.Count(more, "more seed")})
	}
	return gaps, nil
}

// postponed returns a gap for each cause for which URLs with this outcome are
// yet to be tried again, the commonest first. What robots.txt forbids is settled.
func (r *Reader) postponed(ctx context.Context, outcome store.Outcome) ([]Gap, error) {
	counts, examples := map[string]int{}, map[string]string{}
	for page, err := range r.store.Pages(ctx, store.Filter{Outcome: outcome, Brief: true}) {
		if err != nil {
			return nil, err
		}
		counts[page.Error]++
		examples[page.Error] = page.URL
	}
	var gaps []Gap
	others := 0
	for _, cause := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		if example, err := r.store.Lookup(ctx, examples[cause]); err != nil {
			return nil, err
		} else if example.Detail != store.Unsettled {
			continue
		}
		if len(gaps) == maxGapsOfAKind {
			others += counts[cause]
			continue
		}
		what := fmt.Sprintf("%s %s: %s", human.Number(counts[cause]), outcome, cause)
		gaps = append(gaps, Gap{What: what, Remedy: remedy(outcome, cause), List: List{Group(outcome), cause}})
	}
	if others > 0 {
		gaps = append(gaps, Gap{What: fmt.Sprintf("%s %s for other causes", human.Number(others), outcome), List: List{Group: Group(outcome)}})
	}
	return gaps, nil
}

// remedy says how to get a URL that has this outcome, if that is known.
func remedy(outcome store.Outcome, cause string) string {
	switch setting := crawler.SettingFor(cause); {
	case outcome == store.Throttled:
		return "Run again later, perhaps with a --delay."
	case outcome == store.Skipped && setting != "":
		return "To go further, run again with a higher --" + string(setting) + "."
	}
	return ""
}
