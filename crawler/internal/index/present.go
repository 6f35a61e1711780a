package index

import (
	"context"
	"math"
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
func (r reader) present(ctx context.Context, store Snapshot, terms []*term, documents []ranked) ([]search.Hit, error) {
	places, err := r.places(ctx, terms, documents)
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
		hit := search.Hit{URL: page.URL, Title: page.Title, Score: documents[i].score, TitleHighlights: h.highlights(page.Title)}
		hit.Snippet = snippet(text, shown, p.section < 0)
		hit.Highlights = h.highlights(hit.Snippet)
		if !p.whole {
			hit.Heading, hit.Anchor = sectionAt(search.UnpackOutline(page.Outline).Sections, offset+shown.Start, p.section)
		}
		hits[i] = hit
		missing--
	})
	if err == nil && missing != 0 {
		return nil, errDamaged
	}
	return hits, err
}

// places chooses for each of documents between its best heading and its best passage.
func (r reader) places(ctx context.Context, terms []*term, documents []ranked) ([]place, error) {
	var (
		wanted  = r.want(documents)
		ranges  = []keyRange{exactly(wordOffsetsKey), exactly(sectionStartKey)}
		encoded = make([][2][]byte, len(documents)) // for each of ranges
		places  = make([]place, len(documents))
		offsets []int
		holders []part
	)
	for _, i := range wanted.order {
		if p := r.partOf(documents[i].document); len(holders) == 0 || holders[len(holders)-1].id != p.id {
			holders = append(holders, *p)
		}
	}
	err := r.scanParts(ctx, holders, ranges, func(kind int, _ []byte, l list) {
		wanted.each(l, func(i int, positions []byte) { encoded[i][kind] = positions })
	})
	if err != nil {
		return nil, err
	}
	for i, passage := range r.passages(terms, documents) {
		named := documents[i].section
		places[i] = place{section: -1, whole: documents[i].ownName || passage.coverage == 0}
		if name := int(named.name); name > 0 && !places[i].whole && float64(named.coverage) >= headingPreference*passage.coverage {
			if offsets = appendPositions(offsets[:0], encoded[i][1], name); len(offsets) == name {
				places[i] = place{start: offsets[name-1], end: offsets[name-1], section: name - 1}
				continue
			}
		}
		offsets = appendPositions(offsets[:0], encoded[i][0], passage.last/wordsPerOffset+2)
		if first := passage.first / wordsPerOffset; passage.coverage > 0 && first < len(offsets) {
			places[i].start, places[i].end = offsets[first], min(offsets[len(offsets)-1], math.MaxInt32-2*snippetBytes)
		}
	}
	return places, nil
}

// headingPreference is how much of what the best passage has of a query is enough
// for a heading to be shown instead.
const headingPreference = 0.75

// sectionAt returns the heading and anchor of the innermost section that has the byte
// at offset, or of the chosen section if that is not -1. One without an anchor gives way
// to one around it that has.
func sectionAt(sections []search.Section, offset, chosen int) (heading, anchor string) {
	for i, s := range slices.Backward(sections) {
		if i == chosen || (chosen < 0 || i < chosen) && s.Start <= offset && offset < s.End {
			if s.Anchor != "" {
				return strings.Clone(s.Heading), strings.Clone(s.Anchor)
			}
			if heading == "" {
				heading = strings.Clone(s.Heading)
			}
		}
	}
	return heading, ""
}
