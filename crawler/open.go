package crawler

import (
	"bytes"
	"context"
	"slices"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/store"
)

// given returns the settings that the Crawler brings to a store. A limit on pages is
// often for a trial, so it lapses when the seeds are named again without it, unless
// that is to refresh them or to join a fleet.
func (c *Crawler) given(joinedRun bool) Config {
	given := c.config
	if len(c.seeds) > 0 && !given.Refresh && !joinedRun {
		given.Forget = append(slices.Clip(given.Forget), "max-pages")
	}
	return given
}

// open joins the Crawler's seeds and the given settings with those that the store remembers,
// and queues what there is to do. The run's client must be closed.
func (c *Crawler) open(ctx context.Context, st store.Reader, session store.Session) (*run, error) {
	stored, err := session.Claim(ctx, store.Demand{})
	if err != nil {
		return nil, err
	}
	if len(c.seeds) == 0 && len(stored.Seeds) == 0 {
		return nil, ErrNoSeeds
	}
	earlier, err := decodeSettings(stored.Settings)
	if err != nil {
		return nil, err
	}
	given := c.given(stored.JoinedRun)
	config, remembered, err := earlier.fill(given)
	if err != nil {
		return nil, err
	}
	seeds, err := c.placeFolders(st, earlier.Layout, stored.Seeds, config.BaseURL)
	if err != nil {
		return nil, err
	}
	seeds.stored, err = forgetMistakes(ctx, st, session, seeds.stored, seeds.given)
	if err != nil {
		return nil, err
	}
	r, err := newRun(config, ownSeeds(seeds.given, seeds.stored), seeds.Mount, &c.progress)
	if err != nil {
		return nil, err
	}
	r.store, r.session = st, session
	r.given, r.settings = given, earlier.next(config, seeds.layout, len(seeds.stored) > 0)
	signedIn := len(config.Header) > 0 || slices.ContainsFunc(c.seeds, func(seed fetch.Seed) bool { return seed.User != nil })
	r.settings.SignedIn = earlier.SignedIn || signedIn
	r.records.HadCredentials, r.records.HasCredentials = earlier.SignedIn, signedIn
	c.progress.watch(r.schedule, remembered)
	if err := r.queueWork(ctx, seeds, stored.Settings); err != nil {
		r.client.Close()
		return nil, err
	}
	return r, nil
}

// queueWork queues what earlier runs left undone within the stored seeds, and then
// adds the given ones. Known links that only those take in wait for the last
// review, because a seed like /docs takes in the whole site until it has answered.
func (r *run) queueWork(ctx context.Context, seeds placed, storedSettings []byte) error {
	for _, seed := range seeds.stored {
		r.addSeed(seed)
	}
	if err := disambiguateAll(ctx, r.store, r.scope, r.settings.Directories); err != nil {
		return err
	}
	r.settings.Directories = r.scope.Directories()
	var batch store.Batch
	for from, to := range seeds.moved {
		batch.Forget, batch.Seeds = append(batch.Forget, from), append(batch.Seeds, store.Seed{URL: to})
	}
	for _, seed := range seeds.given {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: seed.URL})
	}
	if settings := r.settings.encode(); !bytes.Equal(settings, storedSettings) {
		batch.Settings = settings
	}
	resumed := len(seeds.stored) > 0
	r.extends = resumed && slices.ContainsFunc(batch.Seeds, func(seed store.Seed) bool { return !r.scope.IsSeed(seed.URL) })
	if r.extends || resumed && (batch.Settings != nil || batch.Forget != nil) {
		// This comes before the commit, so that a run that is killed in between repeats it.
		if err := r.exclude(ctx, r.config, slices.Concat(seeds.stored, batch.Seeds)); err != nil {
			return err
		}
	}
	if r.config.Refresh || r.settings.Reread {
		if err := r.session.Refresh(ctx); err != nil {
			return err
		}
	}
	if err := r.review(ctx, true); err != nil {
		return err
	}
	_, err := r.session.Commit(ctx, batch)
	return err
}

// exclude hides the records that are out of the scope of config and seeds, and
// brings back those that are in it again.
func (r *run) exclude(ctx context.Context, config Config, seeds []store.Seed) error {
	s, err := storedScope(ctx, r.store, config, seeds, r.settings.Directories)
	if err != nil {
		return err
	}
	return r.session.Exclude(ctx, func(url string, sitemap bool) bool {
		switch {
		case sitemap:
			return s.Excludes(url)
		case r.settings.Layout.isFormer(url):
			return s.KindOf(url) != scope.Page
		case r.settings.Partial: // an earlier run may have had a wider scope, on purpose
			return s.Filters(url)
		}
		return !s.Admits(url)
	})
}

// finish completes what open began, once no work is left.
func (r *run) finish(ctx context.Context) error {
	// Only its answer tells what a new seed takes in. Until then, one like /docs
	// lets in what the pages of other seeds link to.
	reshaped := r.extends || len(r.scope.Directories()) > len(r.settings.Directories)
	if err := r.checkReach(ctx); err != nil || !reshaped && !r.settings.Reread {
		return err
	}
	setup, err := r.store.Setup(ctx) // another worker may have changed it
	if err != nil {
		return err
	}
	latest, err := decodeSettings(setup.Settings)
	if err != nil {
		return err
	}
	if reshaped {
		config, _, err := latest.fill(Config{})
		if err != nil {
			return err
		}
		if err := r.exclude(ctx, config, setup.Seeds); err != nil {
			return err
		}
	}
	if r.settings.Reread {
		latest.Reread = false
		_, err = r.session.Commit(ctx, store.Batch{Settings: latest.encode()})
	}
	return err
}
