package store

import "github.com/braid/braid/crawler/internal/index"

// A Document is a page as the search index takes it in.
//
// Pages with the same title and text are duplicates. Of those that pass its
// filters, a search finds one: a page that names no other URL as canonical if
// there is one, and then the URL that has been known longest.
type Document = index.Document

// Analyzed is the bulky fields of a page that [Analyze] reads.
const Analyzed = WithText | WithLinks | WithReferences | WithOutline

// Analyze makes a document of a page. It is the costly part of indexing that needs
// no store, so a crawl calls it from a parallel stage.
func Analyze(p *Page) *Document {
	return index.Analyze(index.Page{
		URL: p.URL, Canonical: p.Canonical, Title: p.Title, Text: p.Text, Outline: p.Outline,
		Links: func(yield func(index.Link) bool) {
			for ref := range p.References.All() {
				isLink := ref.Element == "a" && 0 <= ref.Link && ref.Link < len(p.Links)
				if isLink && !yield(index.Link{URL: p.Links[ref.Link], Text: ref.Text}) {
					return
				}
			}
		},
	})
}
