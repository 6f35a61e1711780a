package store

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// A target is what a link report needs to know of a URL.
type target struct {
	url     string
	outcome Outcome // of the latest visit, even if an older record was kept
	status  int
	cause   string
	next    string // the target of a redirect, or the file for which it stands in

	seed, listed, html, standIn bool
	inspected                   bool // it is a page, and its anchors are known

	anchors   Anchors
	anchorSet map[string]struct{} // made when first needed
	route     []*target           // likewise

	linked bool // some page's link ends here
	rooted bool // some page names it by a path from the top of its site
}

func (t *target) hasContent() bool { return t.outcome == OK || t.outcome == Truncated }

// isStandIn reports whether page is the record of a URL in a folder that names no
// file exactly. Its Canonical is the file that a host would serve, if any.
func isStandIn(page *Page) bool {
	return page.Unlisted && !page.Sitemap && page.Outcome == OK && isHTML(page)
}

func isHTML(page *Page) bool { return strings.Contains(strings.ToLower(page.ContentType), "html") }

func newTarget(page *Page) *target {
	t := &target{
		url: page.URL, outcome: page.Outcome, status: page.Status, cause: page.Error, anchors: page.Anchors,
		listed: !page.Unlisted, standIn: isStandIn(page),
		html: isHTML(page),
	}
	t.inspected = page.Inspected && t.html
	t.seed = page.Depth == 0 && !page.Sitemap && t.listed
	switch failure := page.Failure; {
	case failure.Outcome != "":
		t.outcome, t.status, t.cause = failure.Outcome, failure.Status, failure.Error
	case t.outcome == Redirect && len(page.Links) > 0:
		t.next = page.Links[0]
	case t.standIn && t.status == http.StatusNotFound:
		t.outcome = Broken
	case t.standIn:
		t.next = page.Canonical
	}
	return t
}

// targets holds every URL that has a record, and those without one that were asked for.
type targets struct {
	byURL    map[string]*target
	recorded []*target // in the store's order
}

func readTargets(ctx context.Context, r Reader) (*targets, error) {
	ts := &targets{byURL: map[string]*target{}}
	for page, err := range r.Pages(ctx, Filter{Brief: true, Unlisted: true, With: WithAnchors}) {
		if err != nil {
			return nil, err
		}
		t := newTarget(&page)
		ts.byURL[t.url], ts.recorded = t, append(ts.recorded, t)
	}
	return ts, nil
}

func (ts *targets) get(url string) *target {
	t := ts.byURL[url]
	if t == nil {
		t = &target{url: url}
		ts.byURL[url] = t
	}
	return t
}

// route returns from, and all that a browser would then be sent to or served.
func (ts *targets) route(from *target) []*target {
	if from.route == nil {
		from.route = []*target{from}
		for t := from; t.next != ""; {
			if t = ts.get(t.next); slices.Contains(from.route, t) {
				break // a loop that the crawl has yet to go round
			}
			from.route = append(from.route, t)
		}
	}
	return from.route
}

// eachLink calls visit for every link of every record but a redirect: once for each
// reference to it, or else with a zero one. A malformed reference has no target.
func (ts *targets) eachLink(ctx context.Context, r Reader, visit func(from *target, ref Reference, to *target)) error {
	var links []*target
	var written []bool
	for page, err := range r.Pages(ctx, Filter{Brief: true, Unlisted: true, With: WithLinks | WithReferences}) {
		if err != nil {
			return err
		}
		if page.Outcome == Redirect {
			continue
		}
		from := newTarget(&page)
		links, written = links[:0], written[:0]
		for _, url := range page.Links {
			links, written = append(links, ts.get(url)), append(written, false)
		}
		for ref := range page.References.All() {
			if ref.Element == NavigationLink {
				ref.Element = "a"
			}
			if ref.Link == Malformed {
				visit(from, ref, nil)
			} else if 0 <= ref.Link && ref.Link < len(links) {
				visit(from, ref, links[ref.Link])
				written[ref.Link] = true
			}
		}
		for i, to := range links {
			if !written[i] {
				visit(from, Reference{Link: i}, to)
			}
		}
	}
	return nil
}

// count returns the Pages and Checked of a [LinkReport].
func (ts *targets) count() (pages, checked int) {
	inspected := 0
	for _, t := range ts.recorded {
		if t.listed && t.outcome.Requested() && t.outcome != Throttled || t.standIn && t.linked {
			checked++
		}
		if t.listed && t.html && t.hasContent() && t.status < http.StatusBadRequest {
			pages++
			if t.inspected {
				inspected++
			}
		}
	}
	if inspected > 0 {
		pages = inspected // the others lie outside the crawl, and were not read
	}
	return pages, checked
}
