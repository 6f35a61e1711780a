package crawler

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/scope"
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

// ownSeeds returns the seeds that a run speaks for, and sends the user's headers
// to: those that it was given or, with none, those that earlier runs were.
func ownSeeds(given []fetch.Seed, stored []store.Seed) []fetch.Seed {
	seeds := slices.Clone(given)
	for _, seed := range stored {
		if len(given) == 0 && seed.From == "" {
			seeds = append(seeds, fetch.Seed{URL: seed.URL})
		}
	}
	return seeds
}

// disambiguate shows s the recorded links of the host's seeds like /docs, which
// another run or worker may have visited.
func disambiguate(ctx context.Context, st store.Reader, s *scope.Scope, host string) error {
	for _, url := range s.Ambiguous(host) {
		for page, err := range st.Pages(ctx, store.Filter{URL: url, Brief: true, With: store.WithLinks}) {
			if err != nil {
				return err
			}
			if page.Outcome != store.Redirect {
				s.Disambiguate(url, page.Links)
			}
		}
	}
	return nil
}

// disambiguateAll is disambiguate for every host, given the seeds that are already
// known to be directories.
func disambiguateAll(ctx context.Context, st store.Reader, s *scope.Scope, directories []string) error {
	s.SetDirectories(directories)
	for _, host := range s.AmbiguousHosts() {
		if err := disambiguate(ctx, st, s, host); err != nil {
			return err
		}
	}
	return nil
}

// forgetMistakes has the store forget the stored seeds that were mistakes, if
// others are given, and returns the rest.
func forgetMistakes(ctx context.Context, st store.Reader, session store.Session, stored []store.Seed, given []fetch.Seed) ([]store.Seed, error) {
	if len(given) == 0 {
		return stored, nil
	}
	mistaken, err := mistakes(ctx, st, session, chainsBesides(stored, given))
	if err != nil || len(mistaken) == 0 {
		return stored, err
	}
	_, err = session.Commit(ctx, store.Batch{Forget: slices.Collect(maps.Keys(mistaken))})
	return slices.DeleteFunc(stored, func(seed store.Seed) bool { return mistaken[seed.URL] != "" }), err
}

// chains maps each seed to the head of its chain of redirects, which is the seed
// that a user gave.
type chains map[string]string

// chainsBesides returns the chains of stored, but for those that have a given seed.
func chainsBesides(stored []store.Seed, given []fetch.Seed) chains {
	c, named := chains{}, map[string]bool{}
	for _, seed := range stored {
		c[seed.URL] = cmp.Or(c[seed.From], seed.URL)
	}
	for _, seed := range given {
		named[c[seed.URL]] = true
	}
	return c.where(func(head string) bool { return !named[head] })
}

func (c chains) where(keep func(head string) bool) chains {
	maps.DeleteFunc(c, func(_, head string) bool { return !keep(head) })
	return c
}

// mistakes returns those of the chains that have never led to a page, and to
// which no page links. A typing error would otherwise stay a broken link, and
// keep its directory in the crawl, for good.
func mistakes(ctx context.Context, st store.Reader, session store.Session, c chains) (chains, error) {
	if len(c) == 0 {
		return nil, nil
	}
	failed := map[string]bool{} // by head
	err := session.Review(ctx, store.Checked, func(task store.Task) bool {
		if head := c[task.URL]; head != "" && task.Version == (store.Version{}) {
			failed[head] = true
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	for head := range failed {
		cause, err := deadEnd(ctx, st, head)
		if err != nil {
			return nil, err
		}
		failed[head] = cause != ""
	}
	isMistake := func(head string) bool { return failed[head] }
	if len(c.where(isMistake)) == 0 {
		return nil, nil
	}
	referrers, err := st.Referrers(ctx, slices.Collect(maps.Keys(c)))
	for url, pages := range referrers {
		if slices.ContainsFunc(pages, func(from store.Referrer) bool { return c[from.URL] != c[url] }) {
			failed[c[url]] = false
		}
	}
	return c.where(isMistake), err
}
