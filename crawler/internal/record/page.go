package record

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

func (m *Maker) readIfChanged(ctx context.Context, j *job.Job, r *fetch.Response) (Entry, error) {
	version := store.Version{ETag: r.ETag, LastModified: r.LastModified, Checksum: checksum(r)}
	if j.Revalidates() && version == j.Task.Version {
		return unchanged(j), nil
	}
	e, err := m.read(ctx, j, r)
	if e.Page.Outcome != store.Redirect { // which must be read again, for loops to show
		e.Version = version
	}
	return e, err
}

// readTruncated reads the start of a body that was too large or too slow.
func (m *Maker) readTruncated(ctx context.Context, j *job.Job, r *fetch.Response) (Entry, error) {
	e, err := m.read(ctx, j, r)
	e.Page.Outcome, e.Page.Error, e.Page.Status, e.Unlisted = store.Truncated, policy.Describe(r), r.Status, false
	if errors.Is(r.Err, fetch.ErrTimeout) {
		e.postpone()
	}
	return e, err
}

// read takes in the body of a successful response.
func (m *Maker) read(ctx context.Context, j *job.Job, r *fetch.Response) (Entry, error) {
	if e, isSitemap := m.readSitemap(j, r); isSitemap {
		return e, nil
	}
	e := newEntry(j, store.OK)
	switch {
	case j.Kind == scope.External && r.HTML:
		e.Detail = j.Detail
	case j.Kind == scope.External:
	case r.HTML:
		return m.readHTML(ctx, j, r)
	case r.IsStyleSheet() && m.Extractor.Check:
		sheet := m.Extractor.StyleSheet(extract.Source{URL: j.Task.URL, Root: r.Root, Body: r.Body})
		e.Page.Links, e.Page.References, e.Page.Inspected = sheet.Links, m.withoutExcluded(sheet.References), true
		e.LinkTrail = j.Trail.Past(j.Task.URL).String()
		m.followForCheck(&e)
	default:
		e.Page.Inspected = m.Extractor.Check
		if link, ok := extract.RefreshLink(j.Task.URL, r.Refresh); ok { // any type of content may have the header
			e.Page.Links, e.LinkTrail = []string{link}, j.Trail.Past(j.Task.URL).String()
			if r.NoFollow {
				m.followForCheck(&e)
			}
		}
	}
	return e, nil
}

func (m *Maker) readHTML(ctx context.Context, j *job.Job, r *fetch.Response) (Entry, error) {
	url, detail, mode := j.Task.URL, j.Detail, extract.Full
	if j.Kind != scope.Page { // a sitemap that proved to be a page
		detail = m.PageDetail
	}
	if detail < store.Complete {
		mode = extract.LinksOnly
	}
	source := extract.Source{
		URL: url, Root: r.Root, Body: r.Body,
		ContentType: r.ContentType, Language: r.Header.Get("Content-Language"), Refresh: r.Refresh,
	}
	page := m.Extractor.Page(source, mode)
	if page.Redirect != "" && !r.Truncated && !linksElsewhere(&page) {
		return m.redirect(j, page.Redirect, refreshHref(&page)), nil
	}
	m.Scope.Disambiguate(url, page.Links)

	e := newEntry(j, store.OK)
	e.Detail, e.Unlisted = detail, r.StandIn
	e.Page.Title, e.Page.Text, e.Page.Canonical = page.Title, page.Text, page.Canonical
	e.Page.Links, e.Page.References, e.Page.Anchors = page.Links, m.withoutExcluded(page.References), page.Anchors
	e.Page.Inspected = m.Extractor.Check
	switch {
	case page.NoFollow, r.NoFollow, m.isProvisional(j):
		m.followForCheck(&e)
	case m.Extractor.Check:
		e.CheckOnly = m.resources(&page, source, !j.Local || mode == extract.Full) // a folder's listings lead to its pages anyway
	}
	if r.StandIn && page.Canonical == "" {
		e.Page.Status, e.Page.Error = http.StatusNotFound, "the directory has no index file"
	}
	if page.Excess != nil {
		e.truncate(page.Excess.Error())
	}
	if m.ChooseLinks != nil && !e.Unlisted {
		if err := m.chooseLinks(ctx, &e, r); err != nil {
			return Entry{}, err
		}
	}
	if j.Local { // a folder has no traps to look for
		e.LinkTrail = j.Trail.Past(url).String()
	} else {
		e.LinkTrail = m.listings.Past(j.Trail, url, e.Page.Links, m.Scope.Admits).String()
	}
	if j.IsNew() && !j.Local && !e.NoFollow && j.Kind == scope.Page {
		e.Chains = trap.ChainStart(url, j.Trail, e.Page.Links)
	}
	if mode == extract.Full && !page.NoIndex && !r.NoIndex && page.Redirect == "" {
		e.Page.Outline, e.Unselected = page.Outline.Pack(), page.Unselected && !e.Unlisted
		if e.Index = store.Analyze(&e.Page); e.Index.Truncated {
			e.truncate(fmt.Sprintf("only its first %d different words are indexed", index.MaxVocabulary))
		}
	}
	return e, nil
}

// linksElsewhere reports whether a stub has links besides the one that it refreshes
// to, such as a theme's menu. The record of a redirect would lose them.
func linksElsewhere(stub *extract.Page) bool {
	for ref := range stub.References.All() {
		isLink := ref.Element == "a" || ref.Element == store.NavigationLink
		if isLink && ref.Link != store.Malformed && stub.Links[ref.Link] != stub.Redirect {
			return true
		}
	}
	return false
}

// refreshHref returns the target of a stub's refresh as it was written.
func refreshHref(stub *extract.Page) string {
	for ref := range stub.References.All() {
		if ref.Element == "meta" {
			return ref.Href
		}
	}
	return ""
}
