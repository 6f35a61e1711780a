package crawler

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/record"
	"github.com/braid/braid/crawler/internal/weburl"
)

// A Document is an HTML page, as [Config.OnHTML] sees it.
//
// Its methods take CSS selectors, and parse HTML on their first call. A malformed
// selector matches nothing, and ends the crawl with an error once OnHTML returns.
// If the elements nest too deeply to be parsed, selectors match nothing, edits of
// Links are ignored, and the page is recorded as truncated.
type Document struct {
	URL    string
	Header http.Header // of the response; for a file, only its Content-Type
	HTML   []byte      // decoded to UTF-8, and valid during the call

	// Links is what the crawl will follow. Edit it to drop or add links. One that is
	// dropped leaves the page's record too. One that is added may be relative to URL,
	// and is still subject to the scope, the limits and robots.txt. Sitemaps lead to
	// pages regardless: see [Config.MaxDepth].
	Links []string

	folder string // for a file, the URL that its links call "/"
	tree   *html.Node
	err    error // of the first malformed selector

	tooDeep bool // for a tree, so that tree is empty
}

// Select returns the elements that match selector, in document order.
func (d *Document) Select(selector string) []*html.Node {
	group, err := cascadia.ParseGroup(selector)
	if err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("%q is not a CSS selector: %w", selector, err))
		return nil
	}
	if d.tree == nil {
		if d.tree, err = html.ParseWithOptions(bytes.NewReader(d.HTML), html.ParseOptionEnableScripting(false)); err != nil {
			d.tree, d.tooDeep = new(html.Node), true // bytes in memory cannot fail otherwise
		}
	}
	return cascadia.QueryAll(d.tree, group)
}

// Text returns the text in the first element that matches selector, with single
// spaces and none at the ends. It is empty if there is no such element.
func (d *Document) Text(selector string) string {
	matches := d.Select(selector)
	if len(matches) == 0 {
		return ""
	}
	var text strings.Builder
	for node := range matches[0].Descendants() {
		isCode := node.Parent != matches[0] && (node.Parent.DataAtom == atom.Script || node.Parent.DataAtom == atom.Style)
		if node.Type == html.TextNode && !isCode {
			text.WriteString(node.Data)
		} else if node.DataAtom == atom.Br {
			text.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// Attr returns the named attribute of the first element that matches selector and has it.
func (d *Document) Attr(selector, name string) string {
	for _, element := range d.Select(selector) {
		if value, ok := attribute(element, name); ok {
			return value
		}
	}
	return ""
}

// Hrefs returns the absolute URLs to which the elements that match selector link.
func (d *Document) Hrefs(selector string) (links []string) {
	var resolver weburl.Resolver
	base := resolver.Base(d.URL, d.folder)
	if url, ok := base.Resolve([]byte(d.Attr("base", "href"))); ok {
		base = resolver.Base(url, d.folder)
	}
	for _, element := range d.Select(selector) {
		if href, has := attribute(element, "href"); has {
			if link, ok := base.Resolve([]byte(href)); ok {
				links = append(links, link)
			}
		}
	}
	return links
}

func attribute(element *html.Node, name string) (value string, ok bool) {
	for _, attr := range element.Attr {
		if strings.EqualFold(attr.Key, name) {
			return attr.Val, true
		}
	}
	return "", false
}

// linkChooser adapts an OnHTML, which may be nil, for a [record.Maker].
func linkChooser(onHTML func(context.Context, *Document) error) func(context.Context, string, *fetch.Response, []string) ([]string, error) {
	if onHTML == nil {
		return nil
	}
	return func(ctx context.Context, url string, r *fetch.Response, links []string) ([]string, error) {
		d := &Document{URL: url, Header: r.Header, HTML: extract.Decode(r.Body, r.ContentType), Links: links, folder: r.Root}
		if d.Header == nil {
			d.Header = http.Header{"Content-Type": {r.ContentType}}
		}
		err := cmp.Or(onHTML(ctx, d), d.err)
		if err == nil && d.tooDeep {
			err = record.ErrTooDeep
		}
		return d.Links, err
	}
}
