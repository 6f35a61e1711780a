package store

import (
	"encoding/binary"
	"iter"
)

// A Reference is a link as a page wrote it.
type Reference struct {
	Link    int    // the index of its target in the record's Links, or Malformed
	Href    string // the attribute's value, with any fragment
	Text    string // the link's text, or an image's alt
	Element string // such as "a" or "img"
}

// Navigates reports whether a browser shows the target of such an Element as a page. Any crawl follows
// such a link, and only there does a fragment name an anchor.
func Navigates(element string) bool {
	switch element {
	case "a", NavigationLink, "area", "frame", "iframe", "meta":
		return true
	}
	return false
}

// Malformed is the Link of a [Reference] whose href cannot be parsed.
const Malformed = -1

// NavigationLink is the Element of an "a" whose text is kept for a link check, but
// does not describe its target to a search: it is hidden, or in a menu or footer.
const NavigationLink = "nav a"

// References is a list of [Reference], packed as a store keeps it: the link as a
// signed varint, and then each string after its length as an unsigned one.
type References []byte

// AppendReference adds a [Reference] with these fields to the end of r.
func AppendReference[S string | []byte](r References, link int, href, text, element S) References {
	r = binary.AppendVarint(r, int64(link))
	return appendField(appendField(appendField(r, href), text), element)
}

// All yields the references in the order in which they were added.
func (r References) All() iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		for in := newUnpacker(r); in.more(); {
			ref := Reference{Link: in.number(), Href: in.field(), Text: in.field(), Element: in.field()}
			if in.damaged || !yield(ref) {
				return
			}
		}
	}
}

// Elements yields the Link and Element of each reference. Unlike All, it copies nothing.
func (r References) Elements() iter.Seq2[int, []byte] {
	return func(yield func(link int, element []byte) bool) {
		for in := (unpacker{packed: r}); in.more(); {
			link := in.number()
			in.skip() // the href
			in.skip() // the text
			if start := in.skip(); in.damaged || !yield(link, r[start:in.at]) {
				return
			}
		}
	}
}

// Anchors lists the ids and anchor names to which a fragment can lead, packed as
// a store keeps them: each after its length as an unsigned varint.
type Anchors []byte

// AppendAnchor adds name to the end of a.
func AppendAnchor[S string | []byte](a Anchors, name S) Anchors { return appendField(a, name) }

// All yields the names in the order in which they were added.
func (a Anchors) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for in := newUnpacker(a); in.more(); {
			if name := in.field(); in.damaged || !yield(name) {
				return
			}
		}
	}
}

func appendField[S string | []byte](packed []byte, field S) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(field))), field...)
}

// An unpacker reads a packed list. Its strings all share one copy of the list.
type unpacker struct {
	packed  []byte
	text    string
	at      int
	damaged bool
}

func newUnpacker(packed []byte) *unpacker { return &unpacker{packed: packed, text: string(packed)} }

func (u *unpacker) more() bool { return u.at < len(u.packed) }

func (u *unpacker) number() int {
	n, size := binary.Varint(u.packed[u.at:])
	u.at, u.damaged = u.at+max(size, 0), u.damaged || size <= 0
	return int(n)
}

func (u *unpacker) field() string {
	start := u.skip()
	return u.text[start:u.at]
}

// skip moves past a field, and returns where its content starts.
func (u *unpacker) skip() (start int) {
	n, size := binary.Uvarint(u.packed[u.at:])
	if size <= 0 || n > uint64(len(u.packed)-u.at-size) {
		u.damaged = true
		return u.at
	}
	start = u.at + size
	u.at = start + int(n)
	return start
}
