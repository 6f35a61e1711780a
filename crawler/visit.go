package crawler

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// A kind says what is wanted from a URL.
type kind int

const (
	outside      kind = iota // nothing
	pageKind                 // its text and links
	externalKind             // its status
	sitemapKind
	robotsKind // no task of the store's: a host asks for it before its first page
)

// A job is a URL that is waiting for its host.
type job struct {
	task    store.Task
	kind    kind
	detail  store.Detail // of the record that is wanted
	trail   trail
	budget  string    // what its first request is charged to, if anything
	seed    bool      // or a page that one redirects to
	paid    bool      // it has been charged to the limits
	tries   int       // requests started
	due     time.Time // of the next try
	cleared bool      // by robots.txt
}

func newJob(task store.Task, k kind, config *Config) job {
	j := job{task: task, kind: k, detail: config.detailFor(k), trail: parseTrail(task.Trail), cleared: weburl.IsFile(task.URL)}
	j.seed = k == pageKind && task.Depth == 0
	switch {
	case task.Outcome.Requested() || weburl.IsFile(task.URL): // it was charged once, or its folder has an end
	case k == pageKind:
		j.budget = budgetFor(task.URL, j.trail)
	case k == sitemapKind:
		j.budget = sitemapBudget
	}
	return j
}

// isCharged reports whether j counts against the limit on pages, which a URL does once.
func (j *job) isCharged() bool {
	return !j.isMeans() && !j.task.Outcome.Requested()
}

// isMeans reports whether j is only a means of finding pages, such as a sitemap
// or a folder's listing. Users see its record only if something is wrong.
func (j *job) isMeans() bool {
	return j.kind == sitemapKind || j.kind == robotsKind || weburl.IsFile(j.task.URL) && strings.HasSuffix(j.task.URL, "/")
}

// A visit is one trip round the loop, and belongs to the stage that has it.
// Most make a request. One that was settled when it was taken, such as a URL
// past a limit, only passes through to be recorded.
type visit struct {
	job
	store.Result
	host *host

	// void means that there is no result to commit: the job will be tried again,
	// has passed to another worker, or was for robots.txt.
	void bool

	started  time.Time // zero without a request
	response fetch.Response
	size     int64 // of the body
	listed   int   // the pages in scope that this sitemap has
	memory   account

	// What goes to the store besides the result.
	resume   time.Time // when the host may be asked again
	sitemaps []store.Sitemap
	newSeed  bool // the target of this redirect is a seed
}

func newVisit(h *host, j job) *visit {
	return &visit{job: j, host: h, Result: store.Result{
		Task: j.task,
		Page: store.Page{URL: j.task.URL, Depth: j.task.Depth, Sitemap: j.task.Sitemap, Fetched: time.Now()},
	}}
}

// isNews reports whether the visit makes a record that users should hear of. A
// redirect that another one only leads through again is not.
func (v *visit) isNews() bool {
	again := v.Task.Outcome == store.Redirect && v.Page.Outcome == store.Redirect && len(v.trail.hops) > 0
	return !v.void && !v.Keep && !v.Unlisted && !again
}

func (v *visit) hasPage() bool {
	return v.Page.Outcome == store.OK || v.Page.Outcome == store.Truncated
}

// settle ends a visit that got no page, in a way that another try would not change.
func (v *visit) settle(outcome store.Outcome, cause string) *visit {
	v.Page.Outcome, v.Page.Error, v.Detail = outcome, cause, store.Complete
	return v
}

// postpone ends a visit that got no page this time. The next run tries again,
// and an old copy is kept meanwhile.
func (v *visit) postpone(outcome store.Outcome, cause string) *visit {
	v.Page.Outcome, v.Page.Error, v.Detail = outcome, cause, store.Unsettled
	switch v.Task.Outcome {
	case store.OK, store.Redirect, store.Truncated:
		v.Keep = true
	case store.Broken, store.Throttled:
		v.Keep = outcome == store.Skipped
	}
	return v
}

// describe says, in printable text, what is wrong with a response.
func describe(r *fetch.Response) string {
	if r.Err == nil {
		return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
	}
	return printable(r.Err)
}

// printable returns the message of an error that may quote a server.
func printable(err error) string { return export.Plain(fmt.Sprintf("%.500s", err)) }
