package weburl

import (
	"bytes"
	"strings"
	"sync"
)

const (
	maxCached    = 1 << 15
	maxCachedURL = 256 // bytes; with maxCached, this bounds the cache to some ten megabytes
)

// A Resolver gives the same answers as [Resolve], many times faster, when links
// repeat from page to page. Its zero value is ready for concurrent use.
//
// Most links are first joined to their base as text, so that "../a.html" and
// "/docs/a.html" become one key. The parser then sees each key about once, and
// does not see at all those that it could not change.
type Resolver struct {
	mu    sync.RWMutex
	cache map[string]entry // dropped when it is full
}

type entry struct {
	url    string // empty if the key cannot be crawled
	folder int    // the length of the Base's folder, at which ".." in the key stops
}

func (r *Resolver) get(key []byte) (e entry, ok bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	e, ok = r.cache[string(key)]
	return e, ok
}

func (r *Resolver) put(key string, e entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cache == nil || len(r.cache) == maxCached {
		r.cache = map[string]entry{}
	}
	r.cache[key] = e
}

// A Base resolves the links of one page.
type Base struct {
	resolver *Resolver
	url      string
	dir      string
	root     int    // the length of dir's prefix that ".." cannot remove
	folder   string // what "/" means, if not the root of the origin
}

// Base returns the Base for links that are relative to the canonical URL u.
//
// If u is a file and folder is the URL of a folder, links mean what they would
// if that folder were served as a site: "/a.html" is in it, "../" stops at its
// top, and "//example.org/" is on the web.
func (r *Resolver) Base(u, folder string) Base {
	b := Base{resolver: r, url: u, dir: Dir(u), root: len(Origin(u)) + 1}
	switch {
	case !IsFile(u):
	case folder != "" && strings.HasPrefix(u, folder):
		b.folder, b.root = folder, len(folder)
	case len(b.dir) >= b.root+len("C:/") && b.dir[b.root+1] == ':':
		b.root += len("C:/")
	}
	return b
}

// Resolve is [Resolve] for this base. It does not keep ref.
func (b Base) Resolve(ref []byte) (string, bool) {
	// A space before the fragment counts, but would be trimmed from the end.
	if i := bytes.IndexByte(ref, '#'); i == 0 || i > 0 && ref[i-1] > ' ' {
		ref = ref[:i]
	}
	if len(ref) == 0 {
		return b.url, true
	}
	prefix, rest, ok := b.split(ref)
	if !ok || len(prefix)+len(rest) > maxCachedURL {
		return b.parse(string(ref))
	}
	var buf [maxCachedURL]byte
	key := append(append(buf[:0], prefix...), rest...)
	e, cached := b.resolver.get(key)
	if !cached || e.folder != len(b.folder) {
		joined := string(key)
		switch e.folder = len(b.folder); {
		case prefix != "" && isPlainPath(rest):
			e.url = joined
		case IsFile(prefix):
			e.url, _ = b.parse(string(ref))
		default:
			e.url, _ = Resolve("", joined) // spares parsing the base
		}
		b.resolver.put(joined, e)
	}
	return e.url, e.url != ""
}

// folderSite stands for the site as which a folder would be served. No host has
// such a name (RFC 6761).
const folderSite = "https://folder.invalid/"

// parse is Resolve without the cache.
func (b Base) parse(ref string) (string, bool) {
	if b.folder != "" {
		u, ok := Resolve(folderSite+b.url[len(b.folder):], ref)
		if rest, inside := strings.CutPrefix(u, folderSite); inside {
			return b.folder + rest, true
		} else if ok || IsMalformed(b.url, ref) {
			return u, ok
		}
	}
	return Resolve(b.url, ref)
}

// split returns a prefix of the base and a suffix of ref that, joined, mean
// what ref means on this page, and mean it on every page. It gives up on rare
// forms.
func (b Base) split(ref []byte) (prefix string, rest []byte, ok bool) {
	for _, scheme := range [...]string{"https://", "http://", "mailto:", "javascript:", "tel:"} {
		if bytes.HasPrefix(ref, []byte(scheme)) {
			return "", ref, true
		}
	}
	prefix, rest = b.dir, ref
	if rest[0] == '/' {
		prefix, rest = prefix[:b.root], rest[1:]
	} else {
		rest = bytes.TrimPrefix(rest, []byte("./"))
		for ; bytes.HasPrefix(rest, []byte("../")); rest = rest[len("../"):] {
			if len(prefix) > b.root {
				prefix = prefix[:strings.LastIndexByte(prefix[:len(prefix)-1], '/')+1]
			} else if IsFile(prefix) && b.folder == "" {
				break // the parser knows what a drive letter does to it
			}
		}
	}
	// A colon or bar could make a scheme or a drive letter.
	ok = len(rest) == 0 || plain[rest[0]] && bytes.IndexByte(rest, ':') < 0 && bytes.IndexByte(rest, '|') < 0
	return prefix, rest, ok
}

// isPlainPath reports whether path has nothing to escape and no dot segment.
func isPlainPath(path []byte) bool {
	for i, c := range path {
		if !plain[c] && c != '/' && (c != '.' || i == 0 || path[i-1] == '/') {
			return false
		}
	}
	return true
}

// plain holds the bytes that have no special meaning anywhere in a path.
var plain = func() (set [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_~" {
		set[c] = true
	}
	return set
}()
