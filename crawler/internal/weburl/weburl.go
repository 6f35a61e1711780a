// Package weburl resolves links as a browser does, by the WHATWG URL standard.
//
// The crawler passes URLs around as canonical strings: absolute, with the
// scheme http, https or file, and with neither credentials nor a fragment.
// [Seed], [Resolve] and [Base.Resolve] make such strings. The other functions
// expect one, and most of them only slice it.
package weburl

import (
	"net/url"
	"regexp"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// The parser's time is quadratic in the credentials and in the segments of a
// path: one link of a megabyte would take it many minutes.
const (
	maxPath    = 9 << 10
	maxAtSigns = 64
)

// Resolve returns the canonical URL that ref names on the page at base. It
// reports false if ref is malformed or has a scheme that cannot be crawled.
// Only a file can link to a file. A path far too long to request is cut short,
// to a length that is still too long.
func Resolve(base, ref string) (string, bool) {
	u := parse(base, ref)
	if u == nil {
		return "", false
	}
	switch u.Scheme() {
	case "http", "https":
		return canonical(u), true
	case "file":
		if IsFile(base) && u.Host() == "" {
			return canonical(u), true
		}
	}
	return "", false
}

// IsMalformed reports whether ref can work for no reader of the page at base: a
// browser could make no URL of it, of any scheme, or it names a file on its author's
// disk. Only a page that is itself a file may have a file URL.
func IsMalformed(base, ref string) bool {
	if !IsFile(base) {
		return IsDiskPath(ref) || parse(base, ref) == nil
	}
	return drivePath.MatchString(ref) || parse(folderSite, ref) == nil
}

var (
	drivePath  = regexp.MustCompile(`(?i)^\s*[a-z]:(?:[\\/]|%5C)`) // Markdown converters escape the backslash
	fileScheme = regexp.MustCompile(`(?i)^\s*file:`)
)

// IsDiskPath reports whether ref is a file URL, or a path with a drive letter.
func IsDiskPath(ref string) bool { return fileScheme.MatchString(ref) || drivePath.MatchString(ref) }

// parse returns nil if ref is malformed.
func parse(base, ref string) *whatwg.Url {
	ref = strings.TrimFunc(ref, isPadding)
	beforeQuery := strings.IndexAny(ref+"?", "?#")
	if strings.Count(ref[:beforeQuery], "@") > maxAtSigns {
		return nil
	} else if beforeQuery > maxPath {
		ref = ref[:maxPath]
	}
	u, err := whatwg.ParseRef(base, ref)
	if err != nil {
		return nil
	}
	return u
}

// isPadding reports whether r is ignored at the ends of a link.
func isPadding(r rune) bool { return r <= ' ' }

func canonical(u *whatwg.Url) string {
	u.SetUsername("")
	u.SetPassword("")
	return u.Href(true)
}

// IsFile reports whether u names a local file or folder.
func IsFile(u string) bool { return strings.HasPrefix(u, "file:") }

// Origin returns the scheme, host and port of u, as in "https://example.org:8443".
// The origin of every file is "file://".
func Origin(u string) string {
	_, end := hostSpan(u)
	return u[:end]
}

// Host returns the host of u, with the port unless that is the default.
func Host(u string) string {
	start, end := hostSpan(u)
	return u[start:end]
}

// Hostname returns the host of u without its port, and an IPv6 address without
// its brackets.
func Hostname(u string) string { return (&url.URL{Host: Host(u)}).Hostname() }

// Target returns the path and query of u.
func Target(u string) string {
	_, end := hostSpan(u)
	return u[end:]
}

// Dir returns u up to and including the last slash of its path.
func Dir(u string) string {
	u, _, _ = strings.Cut(u, "?")
	return u[:strings.LastIndexByte(u, '/')+1]
}

func hostSpan(u string) (start, end int) {
	start = min(strings.IndexByte(u, ':')+len("://"), len(u))
	if n := strings.IndexByte(u[start:], '/'); n >= 0 {
		return start, start + n
	}
	return start, len(u)
}

// ForRequest returns a URL with which net/http asks for exactly u. url.Parse
// cannot do that: it refuses "/100%.html" and rewrites "/a|b". Set proxied if
// the request goes to an HTTP proxy, which wants the whole URL as the target.
func ForRequest(u string, proxied bool) *url.URL {
	start, end := hostSpan(u)
	path, query, hasQuery := strings.Cut(u[end:], "?")
	r := &url.URL{
		Scheme:     u[:start-len("://")],
		Host:       u[start:end],
		Path:       Unescape(path),
		RawPath:    path,
		RawQuery:   query,
		ForceQuery: hasQuery && query == "",
	}
	switch {
	case r.EscapedPath() == path:
	case proxied && r.Scheme == "http", strings.HasPrefix(path, "//"):
		r.Opaque = "//" + r.Host + path
	default:
		r.Opaque = path
	}
	return r
}
