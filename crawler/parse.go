package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// A parser is the stage that turns a response into a result.
type parser struct {
	config    *Config
	scope     *scope
	extractor extract.Extractor
}

func newParser(c *Crawler) *parser {
	return &parser{config: &c.config, scope: c.scope, extractor: extract.Extractor{Agent: robots.Token(c.config.UserAgent)}}
}

// parse fills in v's result, and lets go of its body.
func (p *parser) parse(_ context.Context, v *visit) (*visit, error) {
	defer v.response.Release()
	if !v.void && !v.started.IsZero() {
		p.interpret(v)
	}
	if p.isFruitlessSeed(v) {
		// Every run gives it another try. Its version shows if it ever was a page.
		v.Detail, v.Version = store.Unsettled, v.Task.Version
	}
	return v, nil
}

func (p *parser) isFruitlessSeed(v *visit) bool {
	return !v.hasPage() && !v.newSeed && p.scope.isSeed(v.Task.URL)
}

// interpret makes a record of v's response.
func (p *parser) interpret(v *visit) {
	r := &v.response
	v.Page.Status, v.Page.ContentType = r.Status, r.ContentType
	switch {
	case r.Truncated:
		p.readTruncated(v)
	case r.Err != nil || r.Status >= http.StatusBadRequest:
		p.fail(v)
	case r.Location != "":
		p.redirect(v)
	case r.Status == http.StatusNotModified && v.mayBeUnchanged():
		v.Keep = true
	case r.Status/100 != 2:
		p.fail(v)
	case v.kind == externalKind && v.Task.Outcome == store.OK && v.Task.Detail > v.detail:
		v.Keep = true // an earlier run read it, and this one only checks it
	default:
		v.Version = store.Version{ETag: r.ETag, LastModified: r.LastModified, Checksum: checksum(r)}
		if v.Keep = v.mayBeUnchanged() && v.Version == v.Task.Version; !v.Keep {
			v.Page.Outcome = store.OK
			p.read(v)
		}
	}
	v.Unlisted = v.isMeans() && (v.Page.Outcome == store.OK || v.Page.Outcome == store.Redirect)
}

func (p *parser) fail(v *visit) {
	r := &v.response
	switch cause := describe(r); {
	case errors.Is(r.Err, fetch.ErrPrivate), errors.Is(r.Err, fetch.ErrOutsideFolder), errors.Is(r.Err, fetch.ErrExhausted):
		v.postpone(store.Skipped, cause)
	case r.Throttled:
		v.postpone(store.Throttled, cause)
	case r.Passing || r.Status == 0: // with no answer, the fault may well be on our side
		v.postpone(store.Broken, cause)
	default:
		v.settle(store.Broken, cause)
	}
}

func (p *parser) readTruncated(v *visit) {
	v.Page.Outcome, v.Page.Error = store.Truncated, describe(&v.response)
	p.read(v)
	if errors.Is(v.response.Err, fetch.ErrTimeout) {
		v.postpone(store.Truncated, v.Page.Error)
	}
}

// redirect sends the target round the loop, with this hop on its trail. A URL
// may come round twice before that is a loop: sites redirect to set cookies.
func (p *parser) redirect(v *visit) {
	url, target := v.Task.URL, v.response.Location
	switch passes, spent := v.trail.passes(url), len(v.trail.hops) >= maxRedirects; {
	case passes >= 2, spent && passes+v.trail.passes(target) > 0:
		v.settle(store.Broken, "redirect loop")
	case spent:
		v.settle(store.Broken, fmt.Sprintf("too many redirects: more than %d in a row", maxRedirects))
	default:
		v.settle(store.Redirect, "")
		v.Page.Links, v.LinkTrail = []string{target}, v.trail.through(url).String()
		if v.kind == sitemapKind {
			v.NoFollow = p.scope.isSeed(target) || !p.addSitemap(v, target)
		} else {
			v.newSeed = p.scope.follows(url, target)
		}
	}
}

// read takes in the body of a successful response.
func (p *parser) read(v *visit) {
	v.Detail = store.Complete
	switch {
	case v.kind == sitemapKind:
		p.readSitemap(v)
	case !v.response.HTML:
	case v.kind == externalKind:
		v.Detail = v.detail
	default:
		v.Detail = v.detail
		p.readHTML(v)
	}
	if v.kind == pageKind && v.response.Refresh != "" {
		followRefresh(v)
	}
}

// followRefresh makes a link of the Refresh header, which any type of content may have.
func followRefresh(v *visit) {
	url := v.Task.URL
	if link, ok := extract.RefreshLink(url, v.response.Refresh); ok && !slices.Contains(v.Page.Links, link) {
		v.Page.Links = append(v.Page.Links, link)
		v.NoFollow, v.LinkTrail = v.NoFollow || v.response.NoFollow, v.trail.past(url).String()
	}
}

func (p *parser) readHTML(v *visit) {
	r, url := &v.response, v.Task.URL
	mode := extract.Full
	if v.detail < store.Complete {
		mode = extract.LinksOnly
	}
	page := p.extractor.Page(extract.Source{URL: url, ContentType: r.ContentType, Body: r.Body, Root: r.Root}, mode)
	v.Page.Title, v.Page.Text, v.Page.Links, v.Page.Canonical = page.Title, page.Text, page.Links, page.Canonical
	if page.Excess != nil && v.Page.Outcome == store.OK {
		v.Page.Outcome, v.Page.Error = store.Truncated, page.Excess.Error()
	}
	v.NoFollow, v.LinkTrail = page.NoFollow || r.NoFollow, v.trail.past(url).String()
	if mode == extract.Full && !page.NoIndex && !r.NoIndex {
		identity := cmp.Or(page.Canonical, url)
		v.Index = &store.Index{
			Words:   search.Analyze(page.Title, page.Text),
			Content: digest(page.Title, page.Text), Identity: digest(identity), Alias: identity != url,
		}
		if v.Index.Words.Trim() && v.Page.Outcome == store.OK {
			v.Page.Outcome, v.Page.Error = store.Truncated, fmt.Sprintf("only its first %d different words are indexed", search.MaxVocabulary)
		}
	}
}
