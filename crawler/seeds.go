package crawler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

func parseSeeds(typed []string) ([]fetch.Seed, error) {
	seeds := make([]fetch.Seed, len(typed))
	for i := range typed {
		var err error
		if seeds[i].URL, seeds[i].User, err = weburl.Seed(typed[i]); err != nil {
			return nil, err
		}
	}
	return seeds, nil
}

// plant adds seeds to the crawl, and returns all that it has.
func plant(ctx context.Context, session store.Session, seeds []fetch.Seed) ([]store.Seed, error) {
	var batch store.Batch
	for _, seed := range seeds {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: seed.URL})
	}
	if _, err := session.Commit(ctx, batch); err != nil {
		return nil, err
	}
	supply, err := session.Claim(ctx, store.Demand{})
	if err == nil && len(supply.Seeds) == 0 {
		err = ErrNoSeeds
	}
	return supply.Seeds, err
}

// ownSeeds returns the seeds that this run speaks for: those that it was given
// or, with none, those that earlier runs were.
func (c *Crawler) ownSeeds(stored []store.Seed) []fetch.Seed {
	seeds := slices.Clone(c.seeds)
	for _, seed := range stored {
		if len(c.seeds) == 0 && seed.From == "" {
			seeds = append(seeds, fetch.Seed{URL: seed.URL})
		}
	}
	return seeds
}

// newClient returns a client that sends the user's headers to this run's own seeds.
func (c *Crawler) newClient(stored []store.Seed) (*fetch.Client, error) {
	return fetch.New(fetch.Config{
		Seeds: c.ownSeeds(stored), Hosts: c.scope.allowedHosts,
		Transport: c.config.Transport, UserAgent: c.config.UserAgent, Header: c.config.Header,
		Timeout: c.config.Timeout, PerHost: c.config.PerHost, Charge: charge,
	})
}

// checkSeeds explains a finished run that got no page because no seed led to one.
func (c *Crawler) checkSeeds(ctx context.Context, st store.Reader, stored []store.Seed) error {
	gotPage, staleSeed := c.progress.reach()
	if gotPage {
		return nil
	}
	if staleSeed != nil {
		return fmt.Errorf("%w %s: %s", ErrUnreachable, staleSeed.URL, staleSeed.Error)
	}
	var first error
	for _, seed := range c.ownSeeds(stored) {
		cause, err := deadEnd(ctx, st, seed.URL)
		if err != nil || cause == "" {
			return err
		}
		first = cmp.Or(first, fmt.Errorf("%w %s: %s", ErrUnreachable, seed.URL, cause))
	}
	return first
}

// deadEnd follows the recorded redirects from url, and returns why they lead to
// no page. To be told to stay out, or to keep to a limit, is no failure.
func deadEnd(ctx context.Context, st store.Reader, url string) (cause string, err error) {
	for hops := range 2 * maxRedirects {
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
		case page.Outcome == store.Broken, page.Outcome == store.Throttled, page.Outcome == store.Blocked && page.Error != disallowed:
			return page.Error, nil
		default:
			return "", nil
		}
	}
	return "", nil
}
