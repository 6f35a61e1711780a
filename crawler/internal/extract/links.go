package extract

import (
	"bytes"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/braid/braid/crawler/internal/weburl"
)

// links holds a page's references as written. They are resolved at the end,
// because a <base> also governs the links before it.
type links struct {
	base, canonical []byte // nil if the page has none

	refs []byte // back to back
	ends []int  // where each one ends in refs

	urls []string
	seen map[string]struct{}
}

// maxReusedSet keeps the set cheap to clear.
const maxReusedSet = 512

func (l *links) reset() {
	if l.seen == nil || len(l.seen) > maxReusedSet {
		l.seen = make(map[string]struct{})
	}
	clear(l.seen)
	*l = links{refs: l.refs[:0], ends: l.ends[:0], urls: l.urls[:0], seen: l.seen}
}

func (l *links) add(ref []byte) {
	l.refs = append(l.refs, ref...)
	l.ends = append(l.ends, len(l.refs))
}

// resolve fills in the URLs of the page. legacy is its encoding, or nil for Unicode.
func (l *links) resolve(page *Page, resolver *weburl.Resolver, source Source, legacy encoding.Encoding) {
	url, base := source.URL, resolver.Base(source.URL, source.Root)
	resolve := func(ref []byte) string {
		if legacy != nil {
			ref = encodeQuery(ref, legacy)
		}
		u, _ := base.Resolve(ref)
		return u
	}
	if u := resolve(l.base); u != "" {
		url, base = u, resolver.Base(u, source.Root)
	}
	if len(l.canonical) > 0 {
		page.Canonical = resolve(l.canonical)
	}
	start, previous := 0, ""
	for i, end := range l.ends {
		if end > maxLinkBytes-(i+1)*len(url) {
			page.Excess = errTooManyLinks
			break
		}
		u := resolve(l.refs[start:end])
		start = end
		if u == "" || u == previous {
			continue
		}
		previous = u
		if l.seen[u] = struct{}{}; len(l.seen) > len(l.urls) {
			l.urls = append(l.urls, u)
		}
	}
	if len(l.urls) > 0 {
		page.Links = slices.Clone(l.urls)
	}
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
