package crawler

import (
	"context"
	"net/http"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
)

// A Document is an HTML page, as [Config.OnHTML] sees it.
type Document struct {
	URL    string
	Header http.Header // of the response; for a file, only its Content-Type
	HTML   []byte      // decoded to UTF-8, and valid during the call

	// Links is what the crawl will follow. Edit it to drop or add links. One that is
	// dropped leaves the page's record too. One that is added may be relative to URL,
	// and is still subject to the scope, the limits and robots.txt.
	Links []string
}

// linkChooser adapts an OnHTML, which may be nil, for a [record.Maker].
func linkChooser(onHTML func(context.Context, *Document) error) func(context.Context, string, *fetch.Response, []string) ([]string, error) {
	if onHTML == nil {
		return nil
	}
	return func(ctx context.Context, url string, r *fetch.Response, links []string) ([]string, error) {
		d := &Document{URL: url, Header: r.Header, HTML: extract.Decode(r.Body, r.ContentType), Links: links}
		if d.Header == nil {
			d.Header = http.Header{"Content-Type": {r.ContentType}}
		}
		err := onHTML(ctx, d)
		return d.Links, err
	}
}
