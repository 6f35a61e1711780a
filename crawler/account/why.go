package account

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	Similar   string    `json:"similar"`    // for a URL that the crawl has not met, a page with an address like it
	Title     string    `json:"title"`
	Fetched   time.Time `json:"fetched,omitzero"`

	Referrers []string        `json:"referrers"` // the pages and sitemaps that link to it; sorted
	Mentions  []store.Mention `json:"-"`         // how they do
}

// Why explains a URL as a person typed it: in full, without its scheme, relative
// to a seed, or as the absolute path of a file in a crawled folder. It never looks
// at the file system, so it is safe to offer to strangers.
func (r *Reader) Why(ctx context.Context, typed string) (Explanation, error) {
	return r.WhyIn(ctx, "", typed)
}

// WhyIn is [Reader.Why] for a user at this machine, whose working directory is dir.
// It also takes paths relative to that, and looks whether they name a file.
func (r *Reader) WhyIn(ctx context.Context, dir, typed string) (Explanation, error) {
	a, err := r.Account(ctx)
	if err != nil {
		return Explanation{}, err
	}
	site, err := r.readSite(ctx)
	if err != nil {
		return Explanation{}, err
	}
	entry, err := r.firstKnown(ctx, site.candidates(dir, typed))
	if err != nil {
		return Explanation{}, err
	}
	f := facts{Entry: entry, state: a.State, inFolder: site.inFolder(entry.URL), checking: site.checking, maxDepth: site.maxDepth}
	if err := r.gather(ctx, &f); err != nil {
		return Explanation{}, err
	}
	e := Explanation{
		URL: f.URL, Indexed: f.IndexedAs == f.URL, Status: f.Status, Error: cmp.Or(f.Failure.Error, f.Error),
		Redirect: f.redirect, Rule: f.rule, Similar: f.similar, Title: f.Title, Fetched: f.Fetched,
		Referrers: []string{}, Mentions: f.mentions,
	}
	if !e.Indexed {
		e.IndexedAs = cmp.Or(f.IndexedAs, f.served.IndexedAs)
	}
	for _, mention := range e.Mentions {
		e.Referrers = append(e.Referrers, mention.Page)
	}
	e.Referrers = slices.Compact(e.Referrers)
	e.Outcome, e.Reason = f.verdict()
	if f.Failure.Error != "" {
		e.Reason += " Its latest visit failed (" + f.Failure.Error + "), so an older copy is kept."
	}
	return e, nil
}

// firstKnown returns the entry of the first of urls that the store knows, or else of the first.
func (r *Reader) firstKnown(ctx context.Context, urls []string) (store.Entry, error) {
	if len(urls) == 0 {
		return store.Entry{}, ErrNotURL
	}
	for _, url := range urls {
		if entry, err := r.store.Lookup(ctx, url); err != nil || entry.Known {
			entry.URL = url
			return entry, err
		}
	}
	return store.Entry{Page: store.Page{URL: urls[0]}}, nil
}

// facts are all that bears on the verdict for one URL.
type facts struct {
	store.Entry
	state    State // of the crawl
	checking bool  // the crawl requests images and other resources
	maxDepth *int
	inFolder bool

	rule     string      // that keeps it out of the crawl
	redirect string      // its target, or that of a stub's refresh
	end      store.Entry // where its redirects end
	served   store.Entry // the file of a folder for which it is another name
	mentions []store.Mention
	unlinked bool // it is broken, but no broken link
	similar  string
}

// gather fills in the facts that take more reads of the store.
func (r *Reader) gather(ctx context.Context, f *facts) (err error) {
	if f.IndexedAs == "" && !f.Sitemap {
		if f.rule, err = crawler.WhyExcluded(ctx, r.store, f.URL); err != nil {
			return err
		}
	}
	if !f.Known {
		f.similar, err = r.similar(ctx, f.URL)
		return err
	}
	if f.mentions, err = store.MentionsOf(ctx, r.store, f.URL); err != nil {
		return err
	}
	switch {
	case f.isOtherName():
		f.served, err = r.store.Lookup(ctx, f.Canonical)
	case f.Outcome == store.Redirect:
		if f.redirect, err = r.redirectTarget(ctx, f.Entry); err == nil {
			f.end, err = r.followRedirects(ctx, f.URL)
		}
	case f.Outcome == store.OK && f.IndexedAs == "":
		f.redirect, err = r.stubTarget(ctx, f.URL)
	case f.Outcome == store.Broken && len(f.mentions) == 0:
		var links *Links
		if links, err = r.Links(ctx); err == nil {
			f.unlinked = links.unlinked[f.URL]
		}
	}
	return err
}

// isOtherName reports whether the URL stands for a file of a folder, as /about does for about.html.
func (f facts) isOtherName() bool { return f.Unlisted && f.Canonical != "" }
