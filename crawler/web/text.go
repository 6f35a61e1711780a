package web

import (
	"cmp"
	"context"
	"strings"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

type textView struct {
	URL, Title, Language string
	Passages             []passage
}

// A passage is the text from one heading to the next.
type passage struct{ Anchor, Heading, Text string }

func (h *handler) textPage(ctx context.Context, f *frame) (textView, error) {
	address := f.Params.Get("url")
	if address == "" { // which a filter takes for "all"
		return textView{}, errNoText
	}
	for page, err := range h.store.Pages(ctx, store.Filter{URL: address, With: store.WithOutline}) {
		if err != nil {
			return textView{}, err
		} else if page.Text != "" || page.Title != "" {
			f.Title = brief(cmp.Or(page.Title, readable(address)))
			outline := search.UnpackOutline(page.Outline)
			return textView{address, f.Title, outline.Language, passages(page.Text, outline.Sections)}, nil
		}
	}
	return textView{}, errNoText
}

func passages(text string, sections []search.Section) []passage {
	var all []passage
	open, from := passage{}, 0
	for _, next := range append(sections, search.Section{Start: len(text)}) {
		to := min(max(next.Start, from), len(text))
		open.Text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text[from:to]), open.Heading))
		all = append(all, open)
		open, from = passage{Anchor: next.Anchor, Heading: next.Heading}, to
	}
	return all
}
