package crawler

import (
	"context"
	"maps"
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

// earlierSeeds returns the seeds that earlier runs left. If this run has seeds
// of its own, it first has the store forget those that were mistakes.
func (c *Crawler) earlierSeeds(ctx context.Context, st store.Reader, session store.Session) ([]store.Seed, error) {
	supply, err := session.Claim(ctx, store.Demand{})
	switch {
	case err != nil:
		return nil, err
	case len(c.seeds) == 0 && len(supply.Seeds) == 0:
		return nil, ErrNoSeeds
	case len(c.seeds) == 0:
		return supply.Seeds, nil
	}
	mistaken, err := mistakes(ctx, st, session, linesBesides(supply.Seeds, c.seeds))
	if err != nil || len(mistaken) == 0 {
		return supply.Seeds, err
	}
	_, err = session.Commit(ctx, store.Batch{Forget: slices.Collect(maps.Keys(mistaken))})
	return slices.DeleteFunc(supply.Seeds, func(seed store.Seed) bool { return mistaken[seed.URL] != "" }), err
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
