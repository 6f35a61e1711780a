package store_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/store"
)

func FuzzPackedListsGiveBackWhatWasAdded(f *testing.F) {
	f.Add(0, "a.html#top", "Top")
	f.Add(store.Malformed, "", strings.Repeat("é", 200))
	f.Fuzz(func(t *testing.T, link int, href, text string) {
		refs := store.AppendReference(store.AppendReference(nil, link, href, text, "a"), 7, text, href, "img")
		assert.Equal(t, []store.Reference{
			{Link: link, Href: href, Text: text, Element: "a"},
			{Link: 7, Href: text, Text: href, Element: "img"},
		}, slices.Collect(refs.All()))
		assert.Len(t, slices.Collect(refs[:len(refs)-1].All()), 1, "a damaged list ends early")

		anchors := store.AppendAnchor(store.AppendAnchor(nil, href), []byte(text))
		assert.Equal(t, []string{href, text}, slices.Collect(anchors.All()))

		assert.LessOrEqual(t, len(slices.Collect(store.References(href).All())), len(href))
		assert.LessOrEqual(t, len(slices.Collect(store.Anchors(href).All())), len(href))
	})
}
