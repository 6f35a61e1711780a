package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/sitemap"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// maxSitemapNesting is above the protocol's one level of index, which real sites exceed.
const maxSitemapNesting = 5

// Sitemaps returns those of the sitemaps that the crawl reads, as written in the
// robots.txt or the index at namedBy. trail is theirs.
func (m *Maker) Sitemaps(namedBy string, written []string, trail string) (sitemaps []store.Sitemap) {
	for _, url := range resolveAll(namedBy, written) {
		if m.Scope.AdmitsSitemap(namedBy, url) && !m.Scope.IsSeed(url) {
			sitemaps = append(sitemaps, store.Sitemap{URL: url, Trail: trail})
		}
	}
	return sitemaps
}

// readSitemap reads r if it was named as a sitemap, or is a seed that proves to be one.
func (m *Maker) readSitemap(j *job.Job, r *fetch.Response) (_ Entry, isSitemap bool) {
	url, named := j.Task.URL, j.Kind == scope.Sitemap
	if !named && (!j.IsSeed() || len(r.Body) == 0 || r.HTML && !sitemap.HasXMLRoot(r.Body)) {
		return Entry{}, false
	}
	list, err := sitemap.Parse(r.Body)
	// A sitemap that is gone often redirects to the home page, which must stay a page.
	if len(list.Pages)+len(list.Sitemaps) == 0 && (!named || r.HTML && m.Scope.KindOf(url) == scope.Page) {
		return Entry{}, false
	}

	e := newEntry(j, store.OK)
	switch {
	case errors.Is(err, sitemap.ErrTooLarge):
		e.truncate(policy.Printable(err))
	case err != nil:
		e.Page.Outcome, e.Page.Error = store.Broken, policy.Printable(err)
	}
	pages, trail := resolveAll(url, list.Pages), j.Trail
	if !named || trail.FromSeed || m.Scope.IsSeed(url) {
		e.Seeds, trail.FromSeed = m.Scope.SeedsFor(url, pages), true
	}
	e.Page.Links = slices.DeleteFunc(pages, func(page string) bool { return len(e.Seeds) == 0 && !m.Scope.HasOrigin(page) })
	for _, page := range e.Page.Links {
		if m.Scope.KindOf(page) == scope.Page {
			e.Listed++
		}
	}
	if len(list.Sitemaps) > 0 && trail.Hops() >= maxSitemapNesting {
		e.truncate(fmt.Sprintf("sitemap indexes are nested more than %d deep", maxSitemapNesting))
	} else {
		e.Sitemaps = m.Sitemaps(url, list.Sitemaps, trail.Through(url).String())
	}
	e.Unlisted = named && e.Page.Outcome == store.OK
	return e, true
}

// resolveAll returns the URLs that are written at base, each once.
func resolveAll(base string, written []string) (urls []string) {
	seen := make(map[string]bool, len(written))
	for _, href := range written {
		if url, ok := weburl.Resolve(base, href); ok && !seen[url] {
			urls, seen[url] = append(urls, url), true
		}
	}
	return urls
}
