package crawler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// checkSeeds explains a finished run that got no page because no seed led to one.
func (c *Crawler) checkSeeds(ctx context.Context, st store.Reader, stored []store.Seed) error {
	gotPage, staleSeed := c.progress.reach()
	if gotPage {
		return nil
	}
	if staleSeed != nil {
		return fmt.Errorf("%w %s: %s", ErrUnreachable, staleSeed.URL, staleSeed.Error)
	}
	outcomes := c.Status().Outcomes
	isEmpty := outcomes[store.OK]+outcomes[store.Truncated]+outcomes[store.Skipped] == 0
	var first error
	for _, seed := range c.ownSeeds(stored) {
		cause, err := deadEnd(ctx, st, seed.URL)
		if cause == "" && weburl.IsFile(seed.URL) && isEmpty {
			cause = "the folder has no HTML files"
		}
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
		case page.Outcome == store.Skipped && strings.HasPrefix(page.Error, fetch.ErrExhausted.Error()):
			return page.Error, nil
		default:
			return "", nil
		}
	}
	return "", nil
}

// lines maps each seed to the head of its line: the seed that a user gave, and
// from which it has moved by any number of redirects.
type lines map[string]string

// linesBesides returns the lines of stored, but for those that have a given seed.
func linesBesides(stored []store.Seed, given []fetch.Seed) lines {
	l, named := lines{}, map[string]bool{}
	for _, seed := range stored {
		l[seed.URL] = cmp.Or(l[seed.From], seed.URL)
	}
	for _, seed := range given {
		named[l[seed.URL]] = true
	}
	return l.where(func(head string) bool { return !named[head] })
}

func (l lines) where(keep func(head string) bool) lines {
	maps.DeleteFunc(l, func(_, head string) bool { return !keep(head) })
	return l
}

// mistakes returns those of the lines that have never led to a page, and to
// which no page links. A typing error would otherwise stay a broken link, and
// keep its directory in the crawl, for good.
func mistakes(ctx context.Context, st store.Reader, session store.Session, l lines) (lines, error) {
	if len(l) == 0 {
		return nil, nil
	}
	failed := map[string]bool{} // by head
	err := session.Review(ctx, store.Checked, func(task store.Task) bool {
		if head := l[task.URL]; head != "" && task.Version == (store.Version{}) {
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
	if len(l.where(isMistake)) == 0 {
		return nil, nil
	}
	referrers, err := st.Referrers(ctx, slices.Collect(maps.Keys(l)))
	for url, pages := range referrers {
		if slices.ContainsFunc(pages, func(from store.Referrer) bool { return l[from.URL] != l[url] }) {
			failed[l[url]] = false
		}
	}
	return l.where(isMistake), err
}
