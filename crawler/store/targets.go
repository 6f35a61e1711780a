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

	start      bool // it has depth 0, as seeds and sitemaps do
	seed, html bool
	listed     bool // it is not [Page.Unlisted]
	standIn    bool // see isStandIn
	inspected  bool // it is a page, and its anchors are known

	anchors   Anchors
	anchorSet map[string]struct{} // made when first needed
	chain     []*target           // likewise

	links   []*target // once eachLink has read them
	linked  bool      // some page's link ends here
	reached bool      // by orphans

	rooted, absolute bool    // some page names it by a path from the top of its site; with its host
	referrer         *target // the first page that links to it
	manyReferrers    bool
	inFolder         bool // a directory's listing names it as code
}

// noteLink takes note that page links to t by href.
func (t *target) noteLink(page *target, href string) {
	t.rooted, t.absolute = t.rooted || isRooted(href), t.absolute || isAbsolute(href)
	if t.referrer == nil {
		t.referrer = page
	}
	t.manyReferrers = t.manyReferrers || t.referrer != page
}

// isLinkedFromBesides reports whether a page other than the given one links to t.
func (t *target) isLinkedFromBesides(page *target) bool {
	return t.manyReferrers || t.referrer != nil && t.referrer.url != page.url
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
		html: isHTML(page), start: page.Depth == 0,
	}
	t.inspected = page.Inspected && t.html
	t.seed = t.start && !page.Sitemap && t.listed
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
	checking bool      // a checking crawl has read some page

	omitted      map[string]bool // records that count as absent
	omittedPages []string        // those of them that are HTML pages
}

func readTargets(ctx context.Context, r Reader, omitted map[string]bool) (*targets, error) {
	ts := &targets{byURL: map[string]*target{}, omitted: omitted}
	for page, err := range r.Pages(ctx, Filter{Brief: true, Unlisted: true, With: WithAnchors}) {
		if err != nil {
			return nil, err
		}
		t := newTarget(&page)
		ts.checking = ts.checking || t.inspected
		if !omitted[t.url] {
			ts.byURL[t.url], ts.recorded = t, append(ts.recorded, t)
		} else if t.inspected && t.listed {
			ts.omittedPages = append(ts.omittedPages, t.url)
		}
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

// chain returns from, and all that a browser would then be sent to or served.
func (ts *targets) chain(from *target) []*target {
	if from.chain == nil {
		from.chain = []*target{from}
		for t := from; t.next != ""; {
			if t = ts.get(t.next); slices.Contains(from.chain, t) {
				break // a loop that the crawl has yet to go round
			}
			from.chain = append(from.chain, t)
		}
	}
	return from.chain
}

// eachLink calls visit for every link of every record but a redirect: once for each
// reference to it, or else with a zero one. A malformed reference has no target.
func (ts *targets) eachLink(ctx context.Context, r Reader, visit func(from *target, ref Reference, to *target)) error {
	var written []bool
	for page, err := range r.Pages(ctx, Filter{Brief: true, Unlisted: true, With: WithLinks | WithReferences}) {
		if err != nil {
			return err
		}
		if ts.omitted[page.URL] {
			continue
		}
		links := make([]*target, len(page.Links))
		for i, url := range page.Links {
			links[i] = ts.get(url)
		}
		if ts.get(page.URL).links = links; page.Outcome == Redirect {
			continue
		}
		from := newTarget(&page)
		written = append(written[:0], make([]bool, len(links))...)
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

// orphans returns the records of a checking crawl to which no path of links leads
// from a seed or a sitemap. It needs the links that eachLink has read.
func (ts *targets) orphans() map[string]bool {
	if !ts.checking {
		return nil
	}
	var reached []*target
	reach := func(t *target) {
		if !t.reached {
			t.reached, reached = true, append(reached, t)
		}
	}
	for _, t := range ts.recorded {
		if t.start {
			reach(t)
		}
	}
	for i := 0; i < len(reached); i++ {
		for _, t := range reached[i].links {
			reach(t)
		}
	}
	orphans := map[string]bool{}
	for _, t := range ts.recorded {
		if !t.reached {
			orphans[t.url] = true
		}
	}
	return orphans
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
