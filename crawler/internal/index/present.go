package index

import (
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/search"
)

// A place is where a hit's snippet is looked for.
type place struct {
	start, end int  // bytes of the text
	section    int  // the index of the section that starts there and was chosen by its name, or -1
	whole      bool // the page matches as a whole, so the hit leads to its top
}

// present reads what is shown of each of documents.
func (r reader) present(ctx context.Context, store Snapshot, terms []*term, documents []finalist) ([]search.Hit, error) {
	places, err := r.places(ctx, documents)
	if err != nil {
		return nil, err
	}
	wanted := make([]Excerpt, len(documents))
	for i, p := range places {
		wanted[i] = Excerpt{documents[i].page, max(0, p.start-leadBytes-1), p.end + snippetBytes + 1}
	}
	h := newHighlighter(terms)
	hits, missing := make([]search.Hit, len(documents)), len(documents)
	err = store.Excerpts(ctx, wanted, func(i int, page StoredPage) {
		p, text, offset := places[i], string(page.Text), wanted[i].Start
		start := min(p.start-offset, len(text))
		shown := search.Span{Start: start, End: start}
		if p.section < 0 {
			shown = h.bestSpan(text, start, min(p.end-offset, len(text)))
		}
		hit := search.Hit{URL: page.URL, Title: page.Title, Score: float64(documents[i].score), TitleHighlights: h.highlights(page.Title)}
		hit.Snippet = snippet(text, shown, p.section < 0)
		hit.Highlights = h.highlights(hit.Snippet)
		if !p.whole {
			hit.Heading, hit.Anchor = sectionAt(page.Outline, offset+shown.Start, p.section)
		}
		hits[i] = hit
		missing--
	})
	if err == nil && missing != 0 {
		return nil, errDamaged
	}
	return hits, err
}

// places returns that of each of documents.
func (r reader) places(ctx context.Context, documents []finalist) ([]place, error) {
	wanted := selectDocuments(documents)
	parts := slices.DeleteFunc(slices.Clone(r.parts), func(p part) bool { return len(wanted.in(&p)) == 0 })
	ranges := []keyRange{exactly(wordOffsetsKey), exactly(sectionStartKey)}
	offsets := make([][2][]byte, len(documents)) // for each of ranges
	err := r.scanParts(ctx, parts, ranges, func(kind int, _ []byte, l list) {
		wanted.each(l, func(i int, positions []byte) { offsets[i][kind] = positions })
	})
	places := make([]place, len(documents))
	for i, d := range documents {
		places[i] = d.place(offsets[i][0], offsets[i][1])
	}
	return places, err
}

// place chooses between the document's best heading and its best passage.
func (d finalist) place(wordOffsets, sectionStarts []byte) place {
	section := int(d.section.name) - 1
	switch {
	case d.passage.coverage == 0:
		return place{section: -1, whole: true}
	case section >= 0 && !d.ownName && float64(d.section.coverage) >= headingPreference*d.passage.coverage:
		start := positionAt(sectionStarts, section)
		return place{start: start, end: start, section: section}
	}
	start := positionAt(wordOffsets, d.passage.first/wordsPerOffset)
	end := positionAt(wordOffsets, (d.passage.last+1)/wordsPerOffset+1) // its last word may have a second part
	return place{start: start, end: end, section: -1, whole: d.ownName}
}

// headingPreference is how much of what the best passage has of a query is enough
// for a heading to be shown instead.
const headingPreference = 0.75

// sectionAt returns the heading and anchor of the innermost section that has the byte
// at offset, or of the chosen section if that is not -1. One without an anchor gives way
// to one around it that has.
func sectionAt(outline []byte, offset, chosen int) (heading, anchor string) {
	i := 0
	for s := range search.SectionsOf(outline) {
		if i > chosen && (chosen >= 0 || s.Start > offset) {
			break
		}
		if (i == chosen || offset < s.End) && (s.Anchor != "" || anchor == "") {
			heading, anchor = s.Heading, s.Anchor
		}
		i++
	}
	return strings.Clone(heading), strings.Clone(anchor)
}
