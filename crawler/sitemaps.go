package crawler

import (
	"errors"
	"fmt"

	"github.com/braid/braid/crawler/internal/sitemap"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// maxSitemapNesting is above the protocol's one level of index, which real sites exceed.
const maxSitemapNesting = 5

// sitemapsIn returns those of the sitemaps named at robotsURL that the crawl reads.
func (f *frontier) sitemapsIn(robotsURL string, p *policy) (sitemaps []store.Sitemap) {
	if f.config.MaxDepth != nil || !f.scope.hasOrigin(robotsURL) {
		return nil
	}
	for _, written := range p.rules.Sitemaps {
		if url, ok := weburl.Resolve(robotsURL, written); ok && f.scope.admitsSitemap(robotsURL, url) {
			sitemaps = append(sitemaps, store.Sitemap{URL: url})
		}
	}
	return sitemaps
}

func (p *parser) readSitemap(v *visit) {
	list, err := sitemap.Parse(v.response.Body)
	switch {
	case v.response.HTML && len(list.Pages)+len(list.Sitemaps) == 0 && p.scope.kindOf(v.Task.URL) == pageKind:
		// A sitemap that is gone often redirects to the home page, which must stay a page.
		v.kind, v.detail = pageKind, p.config.detailFor(pageKind)
		p.read(v)
		return
	case err == nil || v.Page.Outcome == store.Truncated:
	case errors.Is(err, sitemap.ErrTooLarge):
		v.Page.Outcome, v.Page.Error = store.Truncated, printable(err)
	default:
		v.Page.Outcome, v.Page.Error = store.Broken, printable(err)
	}
	seen := make(map[string]bool)
	for _, written := range list.Pages {
		if url, ok := weburl.Resolve(v.Task.URL, written); ok && !seen[url] && p.scope.hasOrigin(url) {
			v.Page.Links, seen[url] = append(v.Page.Links, url), true
			if p.scope.kindOf(url) == pageKind {
				v.listed++
			}
		}
	}
	if len(list.Sitemaps) > 0 && len(v.trail.hops) >= maxSitemapNesting {
		v.Page.Outcome, v.Page.Error = store.Truncated, fmt.Sprintf("sitemap indexes are nested more than %d deep", maxSitemapNesting)
		return
	}
	for _, written := range list.Sitemaps {
		if url, ok := weburl.Resolve(v.Task.URL, written); ok {
			p.addSitemap(v, url)
		}
	}
}

func (p *parser) addSitemap(v *visit, url string) bool {
	admitted := p.scope.admitsSitemap(v.Task.URL, url)
	if admitted {
		v.sitemaps = append(v.sitemaps, store.Sitemap{URL: url, Trail: v.trail.through(v.Task.URL).String()})
	}
	return admitted
}
