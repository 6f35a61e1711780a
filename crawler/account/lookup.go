package account

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// maxSeedsTried bounds the seeds to which a typed path may be relative.
const maxSeedsTried = 100

var hostLike = regexp.MustCompile(`^[^.:@?#]+(\.[^.:@?#]+)+(:\d+)?$`)

// identify returns the entry of the first reading of typed that the store knows,
// or else of the likeliest one. It never looks at the file system, which a
// visitor to the browser pages must not be able to probe.
func (r *Reader) identify(ctx context.Context, typed string, seeds []string) (store.Entry, error) {
	var likeliest store.Entry
	for _, url := range readings(typed, seeds[:min(len(seeds), maxSeedsTried)]) {
		entry, err := r.store.Lookup(ctx, url)
		if entry.URL = url; err != nil || entry.Known {
			return entry, err
		}
		likeliest.URL = cmp.Or(likeliest.URL, url)
	}
	if likeliest.URL == "" {
		return likeliest, ErrNotURL
	}
	return likeliest, nil
}

// readings returns the canonical URLs that typed may mean, the likeliest first.
func readings(typed string, seeds []string) (urls []string) {
	add := func(base, ref string) {
		if url, ok := weburl.Resolve(base, ref); ok {
			urls = append(urls, url)
		}
	}
	if scheme, _, ok := strings.Cut(typed, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		add("file:///", typed) // the only base from which both files and the web can be reached
		return urls
	}
	first, _, _ := strings.Cut(typed, "/")
	for _, seed := range seeds {
		if first != "" && strings.EqualFold(first, weburl.Host(seed)) {
			add(seed, "//"+typed)
		}
	}
	if hostLike.MatchString(first) && weburl.PageType(first) == "" {
		add("https://invalid/", "//"+typed)
		add("http://invalid/", "//"+typed)
	}
	for _, seed := range seeds {
		if weburl.IsFile(seed) { // a folder is the top of its site
			add(seed, strings.TrimPrefix(typed, "/"))
		}
		add(seed, typed)
	}
	return urls
}

// similar returns url with or without a last slash, if the store knows that.
func (r *Reader) similar(ctx context.Context, url string) (string, error) {
	other, hadSlash := strings.CutSuffix(url, "/")
	if !hadSlash {
		other += "/"
	}
	if entry, err := r.store.Lookup(ctx, other); err != nil || !entry.Known {
		return "", err
	}
	return other, nil
}

// target returns the URL to which a record redirects, or "".
func (r *Reader) target(ctx context.Context, entry store.Entry) (string, error) {
	if entry.Outcome != store.Redirect {
		return "", nil
	}
	for page, err := range r.store.Pages(ctx, store.Filter{URL: entry.URL, Unlisted: true}) {
		if err != nil {
			return "", err
		} else if len(page.Links) > 0 {
			return page.Links[0], nil
		}
	}
	return "", nil
}

// follow returns the entry at which the recorded redirects from url end.
func (r *Reader) follow(ctx context.Context, url string) (entry store.Entry, err error) {
	for seen := map[string]bool{}; err == nil && url != "" && !seen[url]; {
		seen[url] = true
		if entry, err = r.store.Lookup(ctx, url); err == nil {
			entry.URL = url
			url, err = r.target(ctx, entry)
		}
	}
	return entry, err
}
