package crawler

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/braid/braid/crawler/internal/record"
	"github.com/braid/braid/crawler/internal/trouble"
	"github.com/braid/braid/crawler/store"
)

// checkReach explains a finished run that got no page because no seed led to one,
// or that was turned away for lack of credentials, by a seed or by most pages.
func (r *run) checkReach(ctx context.Context) error {
	reach, status := r.progress.reached(), r.progress.snapshot()
	gotPage, staleSeed := reach.pages > 0, reach.staleSeed
	switch failure := staleSeed.Failure; {
	case staleSeed.Denied != "" && (!gotPage || failure.Status == http.StatusUnauthorized):
		return fmt.Errorf("%w %s: %s; its pages were kept, and credentials must be given with every run", ErrUnreachable, staleSeed.Task.URL, failure.Error)
	case r.records.HadCredentials && staleSeed.Denied == "" && status.Denied > reach.pages:
		return fmt.Errorf("%w %s; most pages wanted credentials, so give valid ones and run again", ErrUnreachable, reach.denial)
	case gotPage:
		return nil
	case failure.Error != "":
		return fmt.Errorf("%w %s: %s", ErrUnreachable, staleSeed.Task.URL, failure.Error)
	}
	outcomes := status.Outcomes
	isEmpty := outcomes[store.OK]+outcomes[store.Truncated]+outcomes[store.Skipped] == 0
	var first error
	for _, seed := range r.ownSeeds {
		cause, err := deadEnd(ctx, r.store, seed.URL)
		if cause == "" && r.client.IsLocal(seed.URL) && isEmpty {
			cause = "the folder has no HTML files, or all are excluded"
		}
		if err != nil || cause == "" {
			return err
		}
		first = cmp.Or(first, fmt.Errorf("%w %s: %s", ErrUnreachable, seed.URL, cause))
	}
	return first
}

// deadEnd follows the recorded redirects from url, and returns why they lead to
// no page. To keep to a limit that the user set is no failure.
func deadEnd(ctx context.Context, st store.Reader, url string) (cause string, err error) {
	for hops := range 2 * record.MaxRedirects {
		var page store.Page
		for page, err = range st.Pages(ctx, store.Filter{URL: url}) {
			if err != nil {
				return "", err
			}
		}
		switch {
		case page.Outcome == store.Redirect:
			url = page.Links[0]
		case page.Outcome == "" && hops > 0:
			return fmt.Sprintf("it redirects to %s, which is outside the crawl; give that as a seed to follow it", url), nil
		case page.Outcome == store.Broken, page.Outcome == store.Throttled, page.Outcome == store.Blocked:
			return page.Error, nil
		case page.Outcome == store.Skipped && trouble.IsCause(page.Error):
			return page.Error, nil
		default:
			return "", nil
		}
	}
	return "", nil
}
