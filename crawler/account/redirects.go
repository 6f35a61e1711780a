package account

import (
	"context"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/store"
)

// redirectTarget returns the URL to which a record redirects, or "".
func (r *Reader) redirectTarget(ctx context.Context, entry store.Entry) (string, error) {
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

// followRedirects returns the entry at which the recorded redirects from url end.
func (r *Reader) followRedirects(ctx context.Context, url string) (entry store.Entry, err error) {
	for seen := map[string]bool{}; err == nil && url != "" && !seen[url]; {
		seen[url] = true
		if entry, err = r.store.Lookup(ctx, url); err == nil {
			entry.URL = url
			url, err = r.redirectTarget(ctx, entry)
		}
	}
	return entry, err
}

// stubTarget returns the URL to which the page at url refreshes, if it has next to
// no text. Such a stub is recorded as a page only for the sake of its other links.
func (r *Reader) stubTarget(ctx context.Context, url string) (string, error) {
	for page, err := range r.store.Pages(ctx, store.Filter{URL: url, With: store.WithReferences}) {
		if err != nil || len(page.Text) > extract.MaxStubText {
			return "", err
		}
		for ref := range page.References.All() {
			if ref.Element == "meta" && ref.Link != store.Malformed && page.Links[ref.Link] != url {
				return page.Links[ref.Link], nil
			}
		}
	}
	return "", nil
}
