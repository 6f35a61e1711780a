package crawler

import (
	"context"

	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

// maxTrapRounds bounds how often a run reads all links for the sake of skipped URLs.
const maxTrapRounds = 8

// reconsiderTraps is called when nothing is queued, so that all links are known. It
// queues the URLs that were skipped as a trap if a listing links to them, or their
// budget has grown since, and reports whether there were any.
func (r *run) reconsiderTraps(ctx context.Context) (bool, error) {
	exhausted := r.schedule.TakeExhausted()
	if len(exhausted) == 0 {
		return false, nil
	}
	suspects, err := r.trapSuspects(ctx)
	if err != nil {
		return false, err
	}
	var exemptible []string
	for _, s := range suspects {
		if trap.MayExempt(s.url, s.trail) {
			exemptible = append(exemptible, s.url)
		}
	}
	referrers, err := r.store.Referrers(ctx, exemptible)
	if err != nil {
		return false, err
	}
	var batch store.Batch
	for _, s := range suspects {
		trail, exempt := trap.Exempt(s.url, s.trail, referrers[s.url])
		if !exempt {
			trail = s.trail
		}
		if exempt || exhausted[schedule.HostBudget{Host: store.HostOf(s.url), Budget: trap.BudgetFor(s.url, s.trail)}] {
			batch.Retries = append(batch.Retries, store.Retry{URL: s.url, Trail: trail.String()})
			r.progress.unskip(s.cause)
		}
	}
	if len(batch.Retries) == 0 {
		return false, nil
	}
	r.schedule.MarkStale()
	_, err = r.session.Commit(ctx, batch)
	return true, err
}

// A suspect is a URL that was skipped as a trap.
type suspect struct {
	url, cause string
	trail      trap.Trail
}

func (r *run) trapSuspects(ctx context.Context) (suspects []suspect, err error) {
	causes := map[string]string{}
	for page, err := range r.store.Pages(ctx, store.Filter{Outcome: store.Skipped, Brief: true}) {
		if err != nil {
			return nil, err
		}
		if trap.IsCause(page.Error) && !page.Sitemap {
			causes[page.URL] = page.Error
		}
	}
	err = r.session.Review(ctx, store.Checked, func(task store.Task) bool { // only a task has the trail
		if cause, ok := causes[task.URL]; ok {
			suspects = append(suspects, suspect{task.URL, cause, trap.ParseTrail(task.Trail)})
		}
		return false
	})
	return suspects, err
}
