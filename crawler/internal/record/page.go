package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	e.Version = version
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
	default:
		e.Page.Links, e.NoFollow = withRefreshLink(nil, j.Task.URL, r), r.NoFollow
		e.LinkTrail = j.Trail.Past(j.Task.URL).String()
	}
	return e, nil
}

func (m *Maker) readHTML(ctx context.Context, j *job.Job, r *fetch.Response) (Entry, error) {
	url, mode := j.Task.URL, extract.Full
	if m.PageDetail < store.Complete {
		mode = extract.LinksOnly
	}
	page := m.Extractor.Page(extract.Source{URL: url, ContentType: r.ContentType, Body: r.Body, Root: r.Root}, mode)
	m.Scope.Disambiguate(url, page.Links)

	e := newEntry(j, store.OK)
	e.Detail, e.Unlisted = m.PageDetail, j.Kind == scope.Page && j.IsAuxiliary()
	e.Page.Title, e.Page.Text, e.Page.Canonical = page.Title, page.Text, page.Canonical
	e.Page.Links, e.NoFollow = withRefreshLink(page.Links, url, r), page.NoFollow || r.NoFollow
	e.LinkTrail = j.Trail.Past(url).String()
	if page.Excess != nil {
		e.truncate(page.Excess.Error())
	}
	if m.ChooseLinks != nil && !e.Unlisted {
		if err := m.chooseLinks(ctx, &e, r); err != nil {
			return Entry{}, err
		}
	}
	if j.IsNew() && !j.Local && !e.NoFollow && j.TrapBudget() == "" {
		e.Chains = trap.ChainStart(url, e.Page.Links)
	}
	if mode == extract.Full && !page.NoIndex && !r.NoIndex {
		if e.Index = store.Analyze(&e.Page); e.Index.Truncated {
			e.truncate(fmt.Sprintf("only its first %d different words are indexed", index.MaxVocabulary))
		}
	}
	return e, nil
}

// withRefreshLink adds the target of r's Refresh header, which any type of content may have.
func withRefreshLink(links []string, url string, r *fetch.Response) []string {
	if link, ok := extract.RefreshLink(url, r.Refresh); ok && !slices.Contains(links, link) {
		return append(links, link)
	}
	return links
}
