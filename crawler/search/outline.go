package search

import (
	"iter"
	"slices"

	"github.com/braid/braid/crawler/internal/varint"
)

// An Outline is what a search knows of a page besides its URL, title and text.
type Outline struct {
	Language  string    // the page's language tag, such as "en-GB", or empty
	Root      string    // for a file, the URL of the folder that its links call "/"
	LinkBytes int       // how much of the text is the text of links
	Sections  []Section // in order of Start, an outer one before those inside it
}

// A Section is a heading with the text under it, or a defined term with its definition.
type Section struct {
	Anchor     string // the fragment that leads to it, without "#", or empty
	Heading    string
	Start, End int // its bytes in the page's text, from its heading to the end of its subsections
}

// Pack returns the outline as a store keeps it. Numbers are unsigned varints, and
// a string follows its length:
//
//	outline = language root linkBytes { start (end-start) anchor heading }
func (o Outline) Pack() []byte {
	size := len(o.Language) + len(o.Root) + 8
	for _, s := range o.Sections {
		size += len(s.Anchor) + len(s.Heading) + 8
	}
	packed := varint.AppendString(varint.AppendString(make([]byte, 0, size), o.Language), o.Root)
	packed = varint.AppendInt(packed, o.LinkBytes)
	for _, s := range o.Sections {
		packed = varint.AppendInt(varint.AppendInt(packed, s.Start), s.End-s.Start)
		packed = varint.AppendString(varint.AppendString(packed, s.Anchor), s.Heading)
	}
	return packed
}

// UnpackOutline undoes [Outline.Pack]. Damaged data ends where the damage is, and
// no data gives the zero Outline.
func UnpackOutline(packed []byte) Outline {
	o, sections := unpack(packed)
	o.Sections = slices.Collect(sections)
	return o
}

// SectionsOf yields the sections of a packed outline, for a caller that may not need them all.
func SectionsOf(packed []byte) iter.Seq[Section] {
	_, sections := unpack(packed)
	return sections
}

func unpack(packed []byte) (withoutSections Outline, sections iter.Seq[Section]) {
	header := varint.NewReader(string(packed))
	o := Outline{Language: header.String(), Root: header.String(), LinkBytes: header.Int()}
	return o, func(yield func(Section) bool) {
		for in := header; in.More(); {
			start, size := in.Int(), in.Int()
			if s := (Section{Start: start, End: start + size, Anchor: in.String(), Heading: in.String()}); in.Damaged() || !yield(s) {
				return
			}
		}
	}
}
