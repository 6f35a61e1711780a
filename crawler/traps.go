package crawler

import (
	"context"

	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

// maxTrapRounds bounds how often a run reads all links for the sake of skipped URLs.
const maxTrapRounds = 8

// A suspect is a URL that was skipped with its trap budget spent.
type suspect struct {
	url    string
	trail  trap.Trail
	raised bool // the budget has room again
}

// reconsiderTraps is called when nothing is queued, so that all links are known. It
// queues the URLs that were skipped as a trap if the links show otherwise, or
// their budget has grown since, and reports whether there were any.
func (r *run) reconsiderTraps(ctx context.Context) (bool, error) {
	suspects, err := r.trapSuspects(ctx, r.schedule.TakeExhausted())
	if err != nil {
		return false, err
	}
	survey, err := r.survey(ctx, suspects)
	if err != nil {
		return false, err
	}
	var batch store.Batch
	for _, s := range suspects {
		if trail, exempt := survey.Exempt(s.url, s.trail); exempt || s.raised {
			batch.Retries = append(batch.Retries, store.Retry{URL: s.url, Trail: trail.String()})
		}
	}
	if len(batch.Retries) == 0 {
		return false, nil
	}
	r.schedule.MarkStale()
	_, err = r.session.Commit(ctx, batch)
	return true, err
}

// trapSuspects returns the skipped URLs of the budgets that have been exhausted.
func (r *run) trapSuspects(ctx context.Context, exhausted schedule.Exhausted) (suspects []suspect, err error) {
	if len(exhausted) == 0 {
		return nil, nil
	}
	err = r.session.Review(ctx, store.Checked, func(task store.Task) bool {
		if task.Outcome == store.Skipped && !task.Sitemap {
			trail := trap.ParseTrail(task.Trail)
			budget := schedule.HostBudget{Host: store.HostOf(task.URL), Budget: trap.BudgetFor(task.URL, trail)}
			if raised, ok := exhausted[budget]; ok {
				suspects = append(suspects, suspect{task.URL, trail, raised})
			}
		}
		return false
	})
	return suspects, err
}

// survey reads the records, unless none could exempt any of the suspects.
func (r *run) survey(ctx context.Context, suspects []suspect) (*trap.Survey, error) {
	survey, needed := trap.NewSurvey(), false
	for _, s := range suspects {
		needed = survey.Suspect(s.url, s.trail) || needed
	}
	if !needed {
		return survey, nil
	}
	for page, err := range r.store.Pages(ctx, store.Filter{Outcome: store.Redirect, Brief: true}) {
		if err != nil {
			return nil, err
		}
		survey.Redirect(page.URL, page.Links[0])
	}
	for page, err := range r.store.Pages(ctx, store.Filter{Unlisted: true, Brief: true, With: store.WithLinks}) {
		if err != nil {
			return nil, err
		}
		survey.Read(page)
	}
	return survey, nil
}
