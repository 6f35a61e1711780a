package index

import (
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/search"
)

// filter returns the live documents that pass the request's filters.
func (r reader) filter(ctx context.Context, req search.Request) (bitset, error) {
	var ranges []keyRange
	if req.Host != "" {
		ranges = append(ranges, exactly(hostKeys+normalHost(req.Host)))
	}
	if req.Lang != "" {
		ranges = append(ranges, startingWith(languageKeys+normalLanguage(req.Lang)+"-"))
	}
	if path := req.Path; path != "" {
		if url, ok := weburl.Resolve(path, path); ok {
			ranges, path = append(ranges, exactly(hostKeys+weburl.Host(url))), weburl.Target(url)
		}
		ranges = append(ranges, startingWith(pathKeys+"/"+normalPath(strings.TrimPrefix(path, "/"))))
	}
	passing := make([]bitset, len(ranges))
	for i := range passing {
		passing[i] = newBitset(r.documents)
	}
	err := r.scan(ctx, ranges, func(i int, _ []byte, l list) { l.addTo(passing[i]) })
	documents := slices.Clone(r.live)
	for _, p := range passing {
		documents.intersect(p)
	}
	return documents, err
}

// normalHost writes a host as a canonical URL does: in lower case, and an
// international name in Punycode. It also takes the host from a whole URL.
func normalHost(host string) string {
	if url, ok := weburl.Resolve(host, host); ok && strings.Contains(host, "://") {
		return weburl.Host(url)
	}
	host = strings.TrimSuffix(host, "/")
	name, port := host, ""
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		name, port = host[:i], host[i:] // a URL would drop :80, which an https host keeps
	}
	if url, ok := weburl.Resolve("http://host/", "//"+name); ok {
		return weburl.Host(url) + port
	}
	return host
}

// normalPath makes the escaped and the plain way of writing a path the same.
func normalPath(path string) string { return strings.ToValidUTF8(weburl.Unescape(path), "\uFFFD") }

// normalLanguage makes "en_US" and "en-us" the same.
func normalLanguage(tag string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(tag)), "_", "-")
}
