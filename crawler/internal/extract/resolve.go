package extract

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// A resolution turns the references of one page into its URLs.
type resolution struct {
	location

	canonical, refresh string
	excess             error

	urls       []string
	indexes    map[string]int // in urls
	fragments  map[mention]struct{}
	texts      map[mention]struct{}
	references store.References
}

// A mention is a fragment or a text with which a page refers to one of its links.
type mention struct {
	link int
	with string
}

// maxReusedSet keeps a set cheap to clear.
const maxReusedSet = 1024

func emptied[K comparable, V any](set map[K]V) map[K]V {
	if set == nil || len(set) > maxReusedSet {
		return map[K]V{}
	}
	clear(set)
	return set
}

func addNew(set map[mention]struct{}, m mention) bool {
	before := len(set)
	set[m] = struct{}{}
	return len(set) > before
}

// A location is what a page's references are relative to.
type location struct {
	resolver  *weburl.Resolver
	url, root string
	legacy    encoding.Encoding // the page's encoding, or nil for Unicode
}

func (at location) absolute(base weburl.Base, ref []byte) string {
	if at.legacy != nil {
		ref = encodeQuery(ref, at.legacy)
	}
	u, _ := base.Resolve(ref)
	return u
}

func (r *resolution) reset(at location) {
	*r = resolution{
		location: at, urls: r.urls[:0], references: r.references[:0],
		indexes: emptied(r.indexes), fragments: emptied(r.fragments), texts: emptied(r.texts),
	}
}

// resolve adds the references that a pass over the page has collected.
func (r *resolution) resolve(l *links, t task) {
	if l.endText(); l.full {
		r.excess = errTooManyLinks
	}
	baseURL, base := r.url, r.resolver.Base(r.url, r.root)
	if u := r.absolute(base, l.base); u != "" {
		baseURL, base = u, r.resolver.Base(u, r.root)
	}
	if len(l.canonical) > 0 {
		r.canonical = r.absolute(base, l.canonical)
	}
	var hrefs, texts string // from which the sets' keys are cut
	if t.checking {
		hrefs = string(l.hrefs)
	}
	if t.reading {
		texts = string(l.texts)
	}
	for i, ref := range l.references {
		if int(ref.href.end) > maxLinkBytes-(i+1)*len(baseURL) {
			r.excess = errTooManyLinks
			return
		}
		href, text := l.hrefs[ref.href.start:ref.href.end], l.texts[ref.text.start:ref.text.end]
		u := r.absolute(base, href)
		if i == l.refresh {
			r.refresh = u
		}
		link, isNew := r.add(u)
		fragment := int32(len(fragmentOf(href)))
		switch {
		case u == "":
			isNew = weburl.IsMalformed(baseURL, string(href)) && addNew(r.fragments, mention{link, string(href)})
		case t.checking && fragment > 0:
			isNew = addNew(r.fragments, mention{link, hrefs[ref.href.end-fragment : ref.href.end]})
		}
		element := ref.element
		switch {
		case t.reading && ref.shown && u != "" && len(text) > 0 && u != r.url:
			m := mention{link, texts[ref.text.start:ref.text.end]}
			if fragment > 0 { // its text names a part, and must not stand in for a link to the whole
				m.link = ^link
			}
			isNew = addNew(r.texts, m) || isNew
		case !t.checking:
			text = nil
		case t.indexing && element == "a" && (!t.reading || !ref.shown):
			element = store.NavigationLink
		}
		if isNew {
			r.references = store.AppendReference(r.references, link, href, text, []byte(element))
		}
	}
}

// add returns the index of u among the page's links, and whether it is new there.
func (r *resolution) add(u string) (link int, isNew bool) {
	last := len(r.urls) - 1
	switch {
	case u == "":
		return store.Malformed, false
	case last >= 0 && r.urls[last] == u:
		return last, false
	}
	link, seen := r.indexes[u]
	if !seen {
		link, r.urls = last+1, append(r.urls, u)
		r.indexes[u] = link
	}
	return link, !seen
}

// cloned returns a copy of s, or nil if it is empty.
func cloned[S ~[]E, E any](s S) S {
	if len(s) == 0 {
		return nil
	}
	return slices.Clone(s)
}

// encodeQuery returns ref with its query in the page's own encoding, which is
// how a browser sends it. Paths are always UTF-8.
func encodeQuery(ref []byte, enc encoding.Encoding) []byte {
	i := bytes.IndexAny(ref, "?#")
	if i < 0 || ref[i] == '#' {
		return ref
	}
	query, err := enc.NewEncoder().Bytes(ref[i:])
	if err != nil {
		return ref
	}
	return append(ref[:i:i], weburl.EscapeNonASCII(string(query))...)
}
