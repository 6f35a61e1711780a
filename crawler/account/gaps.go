package account

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

// maxGapsOfAKind keeps an account short when each of many hosts fails in its own way.
const maxGapsOfAKind = 5

const resumeRemedy = "Run the same command to resume."

// A Gap is something that a crawl should have taken in, and has not.
type Gap struct {
	What   string // such as "3 URLs were skipped because the depth limit of 2 was reached"
	Remedy string // a sentence, or empty

	// The gap is about one seed, or else about a list of URLs, or neither.
	Seed    string
	List    List
	Example string // one URL of List, if they share a cause
}

// seedsAndGaps is the part of an account that is slow to read.
type seedsAndGaps struct {
	seeds []string
	gaps  []Gap
}

func (r *Reader) readSeedsAndGaps(ctx context.Context, run store.Run, counts store.Counts) (s seedsAndGaps, err error) {
	setup, err := r.store.Setup(ctx)
	for _, seed := range setup.Seeds {
		if seed.From == "" {
			s.seeds = append(s.seeds, seed.URL)
		}
	}
	if err != nil || run.State == store.Running {
		return s, err
	}
	var blockedSeeds map[string]bool
	if s.gaps, blockedSeeds, err = r.seedGaps(ctx, s.seeds); err != nil {
		return s, err
	}
	if counts.Queued > 0 {
		s.gaps = append(s.gaps, Gap{What: human.Number(counts.Queued) + " still queued", Remedy: resumeRemedy, List: List{Group: Queued}})
	}
	for _, outcome := range []store.Outcome{store.Skipped, store.Throttled, store.Blocked} {
		if counts.Outcomes[outcome] > 0 {
			gaps, err := r.retryGaps(ctx, outcome, blockedSeeds)
			if err != nil {
				return s, err
			}
			s.gaps = append(s.gaps, gaps...)
		}
	}
	if counts.Stale > 0 {
		s.gaps = append(s.gaps, Gap{
			What:   human.Count(counts.Stale, "URL") + " could not be fetched, so the old copy was kept",
			Remedy: "Run again later with --refresh.", List: List{Group: Stale},
		})
	}
	return s, nil
}

// seedGaps returns a gap for each seed that led to no page, and the URLs at which
// robots.txt stopped any of them.
func (r *Reader) seedGaps(ctx context.Context, seeds []string) (gaps []Gap, blocked map[string]bool, _ error) {
	blocked = map[string]bool{}
	for _, seed := range seeds {
		end, err := r.followRedirects(ctx, seed)
		if err != nil {
			return nil, nil, err
		}
		if end.Outcome == store.Blocked {
			blocked[end.URL] = true
		}
		gap := Gap{Seed: seed, What: "the seed " + seed + " led to no page: "}
		switch {
		case end.Outcome == store.Broken:
			gap.What += end.Error
		case end.Outcome == store.Blocked, end.Outcome == store.Throttled:
			gap.What += "it " + fate(end.Page)
		case end.Outcome == "" && !end.Queued && end.URL != seed:
			gap.What += "it redirects to " + end.URL + ", which is outside the crawl"
			gap.Remedy = "Give that as a seed to follow it."
		default:
			continue
		}
		gaps = append(gaps, gap)
	}
	if more := len(gaps) - maxGapsOfAKind; more > 0 {
		gaps = append(gaps[:maxGapsOfAKind], Gap{What: human.Count(more, "more seed") + " led to no page"})
	}
	return gaps, blocked, nil
}

// retryGaps returns a gap for each cause for which URLs with this outcome are
// yet to be tried again, the commonest first. What robots.txt forbids is settled,
// except for blockedSeeds, which every run tries and which have gaps of their own.
func (r *Reader) retryGaps(ctx context.Context, outcome store.Outcome, blockedSeeds map[string]bool) ([]Gap, error) {
	counts, examples := map[string]int{}, map[string]string{}
	for page, err := range r.store.Pages(ctx, store.Filter{Outcome: outcome, Brief: true}) {
		if err != nil {
			return nil, err
		}
		counts[page.Error]++
		if examples[page.Error] == "" && !blockedSeeds[page.URL] {
			examples[page.Error] = page.URL
		}
	}
	var gaps []Gap
	others := 0
	for _, cause := range slices.SortedFunc(maps.Keys(examples), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		if example, err := r.store.Lookup(ctx, examples[cause]); err != nil {
			return nil, err
		} else if example.Detail != store.Unsettled {
			continue
		}
		if len(gaps) == maxGapsOfAKind {
			others += counts[cause]
			continue
		}
		what := reason.Sentence(counts[cause], outcome, cause)
		gaps = append(gaps, Gap{What: what, Remedy: remedy(outcome, cause), List: List{Group(outcome), cause}, Example: examples[cause]})
	}
	if others > 0 {
		gaps = append(gaps, Gap{What: reason.Sentence(others, outcome, reason.Others), List: List{Group: Group(outcome)}})
	}
	return gaps, nil
}

// remedy says how to get a URL that is yet to be tried again.
func remedy(outcome store.Outcome, cause string) string {
	switch setting := crawler.SettingFor(cause); {
	case outcome == store.Throttled:
		return "Run again later, perhaps with a --delay."
	case outcome == store.Skipped && setting != "":
		return "To go further, run again with a higher --" + string(setting) + "."
	case outcome == store.Skipped: // its cause says what stands in the way
		return ""
	}
	return "The next run tries again."
}
