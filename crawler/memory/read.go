package memory

import (
	"context"
	"iter"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/store"
)

// Pages implements [store.Reader]. It holds no lock while it yields, and so may
// see later commits as it goes. The packed fields of a page must not be changed.
func (s *Store) Pages(ctx context.Context, filter store.Filter) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) {
		for after := int64(0); ; {
			var page store.Page
			err := s.read(ctx, func() error {
				if n := s.tables.nextMatch(filter, after); n != nil {
					page, after = s.tables.page(n, filter), n.ID
				}
				return nil
			})
			if err == nil && page.URL == "" || !yield(page, err) || err != nil {
				return
			}
		}
	}
}

// nextMatch returns the first node past an ID that filter selects, or nil.
func (t *tables) nextMatch(filter store.Filter, after int64) *node {
	candidates := t.nodes[after:]
	if filter.URL != "" {
		n := t.byURL[filter.URL]
		if n == nil || after > 0 {
			return nil
		}
		candidates = []*node{n}
	}
	for _, n := range candidates {
		shown := n.Queued
		if !filter.Queued {
			shown = n.Outcome != "" && (filter.Unlisted || !n.Unlisted)
		}
		if shown && !n.Excluded && (filter.Outcome == "" || filter.Outcome == n.Outcome) {
			return n
		}
	}
	return nil
}

func (t *tables) page(n *node, filter store.Filter) store.Page {
	page := n.Page()
	if n.record == nil {
		return page
	}
	r := &n.record.page
	page.Status, page.Error, page.ContentType, page.Title = r.Status, r.Error, r.ContentType, r.Title
	page.Canonical, page.Fetched = r.Canonical, r.Fetched
	if filter.Wants(store.WithText) {
		page.Text = r.Text
	}
	if filter.Wants(store.WithOutline) {
		page.Outline = r.Outline
	}
	if filter.Wants(store.WithReferences) {
		page.References = r.References
	}
	if filter.Wants(store.WithAnchors) {
		page.Anchors = r.Anchors
	}
	if links := n.record.links; len(links) > 0 && (filter.Wants(store.WithLinks) || n.Outcome == store.Redirect) {
		page.Links = make([]string, len(links))
		for i, id := range links {
			page.Links[i] = t.node(id).URL
		}
	}
	return page
}

// Lookup implements [store.Reader].
func (s *Store) Lookup(ctx context.Context, url string) (entry store.Entry, err error) {
	err = s.read(ctx, func() error {
		n := s.tables.byURL[url]
		if n == nil {
			n = &node{Node: graph.NewNode(url)}
		}
		entry = n.Entry(s.tables.page(n, store.Filter{Brief: true}))
		shown, ok, err := s.index.ShownFor(ctx, s.tables, n.ID)
		if ok {
			entry.IndexedAs = s.tables.node(shown).URL
		}
		return err
	})
	return entry, err
}

// Referrers implements [store.Reader].
func (s *Store) Referrers(ctx context.Context, urls []string) (map[string][]store.Referrer, error) {
	found := map[string][]store.Referrer{}
	return found, s.read(ctx, func() error {
		t := s.tables
		wanted := make([]bool, len(t.nodes)+1) // by ID
		for _, url := range urls {
			id, _, _ := t.Peek(url)
			wanted[id] = true
		}
		for _, from := range t.nodes {
			if from.record == nil || from.Excluded {
				continue
			}
			for _, id := range from.record.links {
				if wanted[id] {
					url := t.node(id).URL
					found[url] = append(found[url], store.Referrer{URL: from.URL, Redirect: from.Outcome == store.Redirect})
				}
			}
		}
		return nil
	})
}

// Counts implements [store.Reader].
func (s *Store) Counts(ctx context.Context) (counts store.Counts, err error) {
	err = s.read(ctx, func() error {
		counts = s.tables.copyCounts()
		return nil
	})
	return counts, err
}
