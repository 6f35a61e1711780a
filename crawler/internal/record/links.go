package record

import (
	"context"
	"errors"
	"slices"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// ErrTooDeep is what ChooseLinks returns for a page that it could not read. The
// page keeps its links and is recorded as truncated, and the crawl goes on.
var ErrTooDeep = errors.New("its elements nest over 512 deep, so no selector can match")

// chooseLinks has ChooseLinks edit the links that e would have the crawl follow. A
// store follows all of a record's links that are in scope, so those that are
// dropped leave the record.
func (m *Maker) chooseLinks(ctx context.Context, e *Entry, r *fetch.Response) error {
	var offered []string
	if !e.NoFollow {
		offered = slices.DeleteFunc(slices.Clone(e.Page.Links), func(link string) bool { return !m.Scope.Admits(link) })
	}
	chosen, err := m.ChooseLinks(ctx, e.Page.URL, r, slices.Clone(offered))
	if errors.Is(err, ErrTooDeep) {
		e.truncate(err.Error())
		return nil
	}
	if err != nil || slices.Equal(chosen, offered) {
		return err
	}

	var links []string
	index := map[string]int{} // in links
	add := func(link string) {
		if _, has := index[link]; !has {
			index[link], links = len(links), append(links, link)
		}
	}
	base := new(weburl.Resolver).Base(e.Page.URL, r.Root)
	for _, href := range chosen {
		if link, ok := base.Resolve([]byte(href)); ok {
			add(link)
		}
	}
	for _, link := range e.Page.Links {
		if !m.Scope.Admits(link) {
			add(link)
		}
	}

	var references store.References
	for ref := range e.Page.References.All() {
		link, kept := store.Malformed, true
		if ref.Link != store.Malformed {
			link, kept = index[e.Page.Links[ref.Link]]
		}
		if kept {
			references = store.AppendReference(references, link, ref.Href, ref.Text, ref.Element)
		}
	}
	var checkOnly store.LinkSet
	for old, url := range e.Page.Links {
		if link, kept := index[url]; kept && e.CheckOnly.Has(old) {
			checkOnly.Add(link)
		}
	}
	e.Page.Links, e.Page.References, e.NoFollow, e.CheckOnly = links, references, false, checkOnly
	return nil
}

// withoutExcluded drops the malformed references whose href is excluded as it was
// written. They have no URL by which a store could leave them out of a link report.
func (m *Maker) withoutExcluded(all store.References) (kept store.References) {
	if !m.Extractor.Check || !m.Scope.HasExclusions() {
		return all
	}
	for ref := range all.All() {
		if ref.Link != store.Malformed || !m.Scope.Excludes(ref.Href) {
			kept = store.AppendReference(kept, ref.Link, ref.Href, ref.Text, ref.Element)
		}
	}
	return kept
}
