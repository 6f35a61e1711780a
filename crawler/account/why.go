package account

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// ErrNotURL is the error of [Reader.Why] for text that names no page or file.
var ErrNotURL = errors.New("not the address of a page")

// What an [Explanation] has in place of an outcome, if the URL has no record.
const (
	Excluded  Group = "excluded"  // a rule keeps it out
	Unvisited Group = "unvisited" // it is linked, but only by pages whose links were not followed
	Unknown   Group = "unknown"   // nothing links to it
)

// An Explanation says what became of one URL, and why.
type Explanation struct {
	URL     string `json:"url"`
	Outcome Group  `json:"outcome"` // a [store.Outcome], Queued, or one of those above
	Indexed bool   `json:"indexed"` // a search can find it under this URL
	Reason  string `json:"reason"`  // the answer, in a sentence or two

	// These are zero where they do not apply.
	Status    int       `json:"status"`
	Error     string    `json:"error"`      // the cause of the outcome, or of a later visit's failure
	Redirect  string    `json:"redirect"`   // its target
	IndexedAs string    `json:"indexed_as"` // the duplicate that a search finds instead
	Rule      string    `json:"rule"`       // that keeps it out of the crawl
	Similar   string    `json:"similar"`    // a known URL that differs from an Unknown one by a last slash
	Title     string    `json:"title"`
	Fetched   time.Time `json:"fetched,omitzero"`

	Referrers []string        `json:"referrers"` // the pages and sitemaps that link to it; sorted
	Mentions  []store.Mention `json:"-"`         // how they do
}

// Why explains a URL as a person typed it: in full, without its scheme, or
// relative to a seed.
func (r *Reader) Why(ctx context.Context, typed string) (Explanation, error) {
	a, err := r.Account(ctx)
	if err != nil {
		return Explanation{}, err
	}
	entry, err := r.identify(ctx, strings.TrimSpace(typed), a.Seeds)
	if err != nil {
		return Explanation{}, err
	}
	e := Explanation{
		URL: entry.URL, Indexed: entry.IndexedAs == entry.URL, Status: entry.Status,
		Error: cmp.Or(entry.Failure.Error, entry.Error), Title: entry.Title, Fetched: entry.Fetched, Referrers: []string{},
	}
	if isOtherName(entry) {
		file, err := r.store.Lookup(ctx, entry.Canonical)
		if err != nil {
			return e, err
		}
		e.IndexedAs = file.IndexedAs
	} else if !e.Indexed {
		e.IndexedAs = entry.IndexedAs
	}
	if entry.IndexedAs == "" && !entry.Sitemap {
		if e.Rule, err = crawler.WhyExcluded(ctx, r.store, e.URL); err != nil {
			return e, err
		}
	}
	if e.Redirect, err = r.target(ctx, entry); err != nil {
		return e, err
	}
	if entry.Known {
		e.Mentions, err = store.MentionsOf(ctx, r.store, e.URL)
	} else {
		e.Similar, err = r.similar(ctx, e.URL)
	}
	if err != nil {
		return e, err
	}
	for i, mention := range e.Mentions {
		if i == 0 || mention.Page != e.Mentions[i-1].Page {
			e.Referrers = append(e.Referrers, mention.Page)
		}
	}
	e.Outcome, e.Reason = verdict(entry, e.Rule, a.State)
	if entry.Failure.Error != "" {
		e.Reason += " Its latest visit failed (" + entry.Failure.Error + "), so an older copy is kept."
	}
	return e, nil
}

// verdict returns the outcome and the reason for a URL, which rule excludes if it is not empty.
func verdict(entry store.Entry, rule string, state State) (Group, string) {
	outcome := Group(entry.Outcome)
	switch {
	case entry.Excluded:
		return Excluded, "It was crawled once, but is now left out, because " + cmp.Or(rule, "a rule excludes it") + "."
	case entry.Outcome == store.Redirect:
		return outcome, "It redirects, so it has no page of its own."
	case entry.Outcome == store.OK && entry.Error != "": // a directory, which is still read for its files
		return Group(store.Broken), "It is broken: " + entry.Error + "."
	case entry.Outcome == store.OK, entry.Outcome == store.Truncated:
		return outcome, standing(entry, rule)
	case entry.Outcome != "":
		return outcome, strings.TrimSpace("It is " + string(outcome) + ": " + entry.Error + ". " + remedy(entry.Outcome, entry.Error))
	case entry.Queued && state == Running:
		return Queued, "It is waiting for its turn."
	case entry.Queued:
		return Queued, "The crawl ended before its turn came. " + resume
	case rule != "":
		return Excluded, "The crawl leaves it out, because " + rule + "."
	case entry.Known:
		return Unvisited, "No link to it was followed: it is linked only by pages that are marked nofollow or left out, or as a resource."
	case state != Finished:
		return Unknown, "No page or sitemap that was crawled links to it, but the crawl is not complete."
	}
	return Unknown, "No page or sitemap that was crawled links to it. Link to it, or give it as a seed."
}

// standing says whether a search finds a page that was retrieved, or why not.
func standing(entry store.Entry, rule string) string {
	switch {
	case entry.IndexedAs == entry.URL && entry.Outcome == store.Truncated:
		return "Its start is in the search, and the rest was cut off: " + entry.Error + "."
	case entry.IndexedAs == entry.URL:
		return "It is in the search."
	case entry.IndexedAs != "":
		return "It has the same title and text as another page, which the search shows instead."
	case entry.Sitemap:
		return "It is a sitemap, which is read for its links alone."
	case entry.Status >= http.StatusBadRequest:
		return "It answered with status " + strconv.Itoa(entry.Status) + ", which --accept lets pass."
	case isOtherName(entry):
		return "It is another name for " + entry.Canonical + "."
	case entry.Unlisted:
		return "It is a folder, whose files are crawled one by one."
	case rule != "":
		return "Only its status was checked, because " + rule + "."
	case entry.Title == "" && !strings.Contains(entry.ContentType, "html"):
		return "Only HTML is indexed, and its type is " + cmp.Or(entry.ContentType, "unknown") + "."
	case entry.Detail == store.Checked:
		return "Only its status was checked."
	case entry.Detail == store.Linked:
		return "It was crawled without an index, by check or with --no-index."
	}
	return "It is marked noindex, by a robots meta tag or an X-Robots-Tag header, or it only refreshes to another page."
}

// isOtherName reports whether entry stands for a file of a folder, as /about does for about.html.
func isOtherName(entry store.Entry) bool { return entry.Unlisted && entry.Canonical != "" }
