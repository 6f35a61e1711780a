package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/search"
)

func FuzzOutlineSurvivesPacking(f *testing.F) {
	f.Add("en-GB", "intro", uint16(3), uint16(400))
	f.Add("", "\xff\xff\xff\xff\xff\xff", uint16(0), uint16(0))
	f.Fuzz(func(t *testing.T, a, b string, start, size uint16) {
		section := search.Section{Anchor: a, Heading: b, Start: int(start), End: int(start) + int(size)}
		outline := search.Outline{Language: a, Root: b, LinkBytes: int(size), Sections: []search.Section{section, section}}
		packed := outline.Pack()
		assert.Equal(t, outline, search.UnpackOutline(packed))
		assert.Len(t, search.UnpackOutline(packed[:len(packed)-1]).Sections, 1, "damage ends the list")
		assert.LessOrEqual(t, len(search.UnpackOutline([]byte(b)).Sections), len(b))
	})
}

func TestLinkEscapesTheAnchor(t *testing.T) {
	assert.Equal(t, "http://a/b", search.Hit{URL: "http://a/b"}.Link())
	assert.Equal(t, "http://a/b#get(int)%20100%25", search.Hit{URL: "http://a/b", Anchor: "get(int) 100%"}.Link())
}
