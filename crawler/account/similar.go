package account

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// similar returns the URL of the record that url was most likely meant for, or "".
func (r *Reader) similar(ctx context.Context, url string) (string, error) {
	wanted, best, bestLikeness := loosen(url), "", 0
	for page, err := range r.store.Pages(ctx, store.Filter{Brief: true}) {
		if err != nil {
			return "", err
		}
		if likeness := wanted.likeness(loosen(page.URL)); likeness > bestLikeness && page.Outcome != store.Broken {
			best, bestLikeness = page.URL, likeness
		}
	}
	return best, nil
}

// A looseURL is a URL without the differences that people overlook: the scheme,
// "www.", case, a last slash, "index", ".html" and the order of parameters.
type looseURL struct{ host, path, query string }

func loosen(url string) looseURL {
	name, query, _ := strings.Cut(strings.ToLower(weburl.Target(url)), "?")
	if weburl.PageType(name) != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	parameters := strings.Split(query, "&")
	slices.Sort(parameters)
	return looseURL{
		host:  strings.TrimPrefix(weburl.Host(url), "www."),
		path:  strings.TrimSuffix(strings.TrimSuffix(name, "/index"), "/"),
		query: strings.Join(parameters, "&"),
	}
}

// likeness is 0 for unrelated URLs, and higher the more they agree.
func (u looseURL) likeness(other looseURL) int {
	switch {
	case u.host != other.host:
		return 0
	case u == other:
		return 3
	case u.path == other.path:
		return 2
	case path.Base(u.path) == path.Base(other.path): // the same name in another directory
		return 1
	}
	return 0
}
