// Package record turns the end of a job, be it a response or a refusal, into what
// the store is to keep.
package record

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// MaxRedirects is how many may come in a row, as in browsers.
const MaxRedirects = 20

// An Entry is all that one job adds to the store.
type Entry struct {
	store.Result
	Seeds    []store.Seed // where a seed redirects, or what a sitemap given as one lists
	Sitemaps []store.Sitemap
	Chains   trap.Budget // from [trap.ChainStart]
	Listed   int         // the pages in scope that a sitemap lists

	// Unselected means that the content selector matched nothing, so all of the page is indexed.
	Unselected bool

	// Denied says how the URL asked for credentials, if the crawl's may be missing or
	// have expired. It is empty for one that an earlier run was denied too.
	Denied string
}

// HasPage reports whether the entry brings a page's content, or the start of it.
func (e *Entry) HasPage() bool {
	return e.Page.Outcome == store.OK || e.Page.Outcome == store.Truncated
}

// truncate marks an otherwise good record as having passed a limit.
func (e *Entry) truncate(cause string) {
	if e.Page.Outcome == store.OK {
		e.Page.Outcome, e.Page.Error = store.Truncated, cause
	}
}

// A Maker makes entries. It is safe for concurrent use.
type Maker struct {
	Scope      *scope.Scope
	Extractor  *extract.Extractor
	PageDetail store.Detail // of the record that is wanted for a page

	HadCredentials, HasCredentials bool // an earlier run, and this one

	// ChooseLinks, if set, is given each HTML page with the links that the crawl
	// would follow, and returns those that it should.
	ChooseLinks func(ctx context.Context, url string, r *fetch.Response, links []string) ([]string, error)

	listings trap.Listings
	plain    extract.Extractor // which is not checking
}

// FromRefusal returns the entry for a job that got no request. With the zero
// verdict, the URL's record is left as it is.
func (m *Maker) FromRefusal(j *job.Job, v policy.Verdict) Entry {
	if v.Outcome == "" {
		return unchanged(j)
	}
	return m.finish(j, failed(j, v, 0))
}

// FromResponse returns the entry for a job that got r. It keeps nothing of r's
// body, and fails only if ChooseLinks does.
func (m *Maker) FromResponse(ctx context.Context, j *job.Job, r *fetch.Response) (e Entry, err error) {
	denial := m.denial(j, r)
	switch {
	case denial != "" && m.keepsDenied(j, r):
		e = failed(j, policy.Verdict{Outcome: store.Broken, Cause: denial}, r.Status)
	case r.Accepted:
		e = accepted(j, r.Status)
	case r.Truncated:
		e, err = m.readTruncated(ctx, j, r)
	case r.Err != nil || r.Status >= http.StatusBadRequest:
		e = failed(j, policy.Failure(r), r.Status)
	case r.Location != "":
		e = m.redirect(j, r.Location, r.Header.Get("Location"))
	case r.Status == http.StatusNotModified && j.Revalidates():
		e = unchanged(j)
	case r.Status/100 != 2:
		e = failed(j, policy.Failure(r), r.Status)
	case j.Kind == scope.External && j.Task.Outcome == store.OK && j.Task.Detail > j.Detail:
		e = unchanged(j) // an earlier run read it, and this one only checks it
	default:
		e, err = m.readIfChanged(ctx, j, r)
	}
	if denial != "" {
		e.Detail = store.Unsettled // the next run may have better credentials
		if j.IsNew() || wasLetIn(j, r) {
			e.Denied = denial
		}
	}
	e.Page.Status, e.Page.ContentType = cmp.Or(e.Page.Status, r.Status), r.ContentType
	return m.finish(j, e), err
}

// finish applies the rules that hold for every entry.
func (m *Maker) finish(j *job.Job, e Entry) Entry {
	if !e.HasPage() && len(e.Seeds) == 0 && m.Scope.IsSeed(j.Task.URL) {
		// Every run gives such a seed another try. Its version shows if it ever was a page.
		e.Detail, e.Version = store.Unsettled, j.Task.Version
	}
	return e
}

// newEntry returns an entry for j that has the given outcome, for good.
func newEntry(j *job.Job, outcome store.Outcome) Entry {
	depth, checkOnly := store.SplitDepth(j.Task.Depth)
	return Entry{Result: store.Result{
		Task: j.Task, Detail: store.Complete,
		Page: store.Page{URL: j.Task.URL, Depth: depth, CheckOnly: checkOnly, Sitemap: j.Task.Sitemap, Outcome: outcome, Fetched: time.Now()},
	}}
}

func unchanged(j *job.Job) Entry {
	e := newEntry(j, "")
	e.Keep = true
	return e
}

// accepted returns the entry for an error status that the user lets pass. Trouble
// on a server takes no page out of the store.
func accepted(j *job.Job, status int) Entry {
	if j.Task.Outcome == store.OK && j.Task.Detail > store.Checked && (status/100 == 5 || status == http.StatusTooManyRequests) {
		return unchanged(j)
	}
	e := newEntry(j, store.OK)
	e.Detail = j.Detail
	return e
}

// failed returns the entry for a job that gave no page.
func failed(j *job.Job, v policy.Verdict, status int) Entry {
	e := newEntry(j, v.Outcome)
	e.Page.Error, e.Page.Status = v.Cause, status
	if !v.Final {
		e.postpone()
	}
	return e
}

// postpone has the next run try again. An old record that says more is kept meanwhile.
func (e *Entry) postpone() {
	e.Detail = store.Unsettled
	switch e.Task.Outcome {
	case store.OK, store.Redirect, store.Truncated:
		e.Keep = true
	case store.Broken, store.Throttled:
		e.Keep = e.Page.Outcome == store.Skipped
	}
	if e.Keep {
		e.Failure = store.Failure{Outcome: e.Page.Outcome, Status: e.Page.Status, Error: e.Page.Error}
	}
}

// redirect queues the target like a link, with this hop on its trail. A URL may
// come round twice before that is a loop: sites redirect to set cookies.
func (m *Maker) redirect(j *job.Job, target, asWritten string) Entry {
	url := j.Task.URL
	switch passes, spent := j.Trail.Passes(url), j.Trail.Hops() >= MaxRedirects; {
	case passes >= 2, spent && passes+j.Trail.Passes(target) > 0:
		return failed(j, policy.Verdict{Outcome: store.Broken, Cause: "redirect loop", Final: true}, 0)
	case spent:
		cause := fmt.Sprintf("too many redirects: more than %d in a row", MaxRedirects)
		return failed(j, policy.Verdict{Outcome: store.Broken, Cause: cause, Final: true}, 0)
	}
	e := newEntry(j, store.Redirect)
	e.Page.Links, e.LinkTrail, e.Unlisted = []string{target}, j.Trail.Through(url).String(), j.IsAuxiliary()
	if fragment := weburl.Fragment(asWritten); fragment != "" {
		e.Page.Anchors = store.AppendAnchor(nil, fragment)
	}
	if j.Kind == scope.Page && m.isProvisional(j) {
		e.Detail = store.Linked
		e.CheckOnly.Add(0)
	}
	switch {
	case j.Kind != scope.Sitemap:
		if m.Scope.MovesSeed(url, target) {
			e.Seeds = []store.Seed{{URL: target, From: url}}
		}
	case m.Scope.IsSeed(target) || m.Scope.Excludes(target):
		e.NoFollow = true
	default:
		e.Sitemaps = []store.Sitemap{{URL: target, Trail: e.LinkTrail}}
	}
	return e
}
