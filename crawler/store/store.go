// Package store defines what a crawl keeps and how a database keeps it. The
// packages sqlite, postgres and memory implement it, and storetest checks them.
//
// A store decides nothing about the web. It holds a graph of URLs, in which
// each URL may have a depth, may be queued and may have a record, all three
// independently. URLs are absolute and canonical, and are compared as strings.
// All text is valid UTF-8 without NUL.
package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/braid/braid/crawler/search"
)

// Errors that a store wraps.
var (
	ErrNotFound = errors.New("no crawl has been stored there")
	ErrForeign  = errors.New("not a crawl store")
	ErrNewer    = errors.New("written by a newer version of the crawler")
	ErrBusy     = errors.New("another crawl is using it")
)

// A Store holds one crawl. Its methods are safe for concurrent use.
type Store interface {
	Reader

	// Join starts to work on the crawl, and starts a [Run] unless one is under way.
	// A store that takes one worker at a time fails with [ErrBusy] while it has another.
	Join(ctx context.Context) (Session, error)

	Close() error
}

// A Reader reads what has been committed, also while a crawl runs.
type Reader interface {
	// Search finds pages by their words.
	Search(ctx context.Context, req search.Request) (search.Results, error)

	// Hosts lists the hosts that have pages which Search can find.
	Hosts(ctx context.Context) ([]search.Host, error)

	// Pages yields the records that match, in the order in which their URLs became
	// known. An error is the last thing that it yields.
	Pages(ctx context.Context, filter Filter) iter.Seq2[Page, error]

	// Lookup says what is known of a URL, whether or not it has a record.
	Lookup(ctx context.Context, url string) (Entry, error)

	// Referrers returns, for each of urls that has any, the records that have it
	// among their Links, unlisted ones too, in any order. It reads every link once.
	Referrers(ctx context.Context, urls []string) (map[string][]Referrer, error)

	// Counts takes about the same time whatever the size of the crawl.
	Counts(ctx context.Context) (Counts, error)

	// Setup returns the seeds and settings that the crawl remembers.
	Setup(ctx context.Context) (Setup, error)

	// LatestRun is cheap enough to poll.
	LatestRun(ctx context.Context) (Run, error)
}

// A Setup is what a crawl needs in order to go on where it left off.
type Setup struct {
	Seeds    []Seed // oldest first
	Settings []byte // the latest [Batch.Settings], if any
}

// A Filter selects records. The zero value selects the listed ones, with their
// Text and Links.
type Filter struct {
	Outcome  Outcome // if not empty, only these
	URL      string  // if not empty, only this one
	Unlisted bool    // unlisted records too
	Queued   bool    // only URLs that are queued, and those even without a listed record

	Brief bool  // leave out Text and Links, but for the target of a Redirect
	With  Parts // read these too
}

// Parts is a set of the bulky fields of a [Page].
type Parts uint8

// The bulky fields.
const (
	WithText Parts = 1 << iota
	WithLinks
	WithReferences
	WithAnchors
	WithOutline
)

// Wants reports whether f asks for part.
func (f Filter) Wants(part Parts) bool {
	return f.With&part != 0 || !f.Brief && part&(WithText|WithLinks) != 0
}

// A Referrer is a record that links to some URL.
type Referrer struct {
	URL      string
	Redirect bool
}

// A Session is one worker's part in a crawl. It leases whole hosts, so that
// the worker alone decides how hard each is pressed.
//
// Claim and Review are called from one goroutine and Commit from another, at
// the same time. Holds and Changed are called from any. A function that is given
// to a session must not call the store.
type Session interface {
	// Claim gives hosts back, leases others and hands out queued URLs. A URL
	// that was handed out is not handed out again until its result has been
	// committed or its host given back. One that is only for a check waits while
	// its host has any other queued, which may yet lead to it.
	Claim(ctx context.Context, demand Demand) (Supply, error)

	// Holds reports, without I/O, whether a request to a leased host may start.
	// Once it is false, because the lease has lapsed or another worker should
	// have the host, it stays false. The worker then commits what is in flight
	// and releases the host. Only after that can Claim lease it to this session
	// again.
	Holds(host string) bool

	// Changed receives when a Claim may have a new answer for a reason other
	// than this session's own calls, or Holds has turned false. It may be
	// spurious, and is nil for a store with one worker.
	Changed() <-chan struct{}

	// Commit stores a batch, all or nothing, except that it refuses the results
	// for hosts that have passed to another worker. It returns their indexes in
	// ascending order. It may keep the slices of a result, which must not
	// change afterwards, but not those of the batch itself.
	Commit(ctx context.Context, batch Batch) (refused []int, err error)

	// Review shows wanted each URL that has a depth, is neither queued nor excluded
	// and has less than the given detail, and queues those that it accepts.
	Review(ctx context.Context, below Detail, wanted func(Task) bool) error

	// Refresh queues every URL that has a record and is not excluded. It does nothing
	// if an earlier Refresh is still under way, which it is until a Claim reports Done.
	Refresh(ctx context.Context) error

	// Exclude shows excluded every record's URL and Sitemap. Those it accepts are
	// hidden from every method of a [Reader] but Lookup, until they are replaced or
	// a later call turns them down, which brings them back as they were. It must not
	// be called during a Commit.
	Exclude(ctx context.Context, excluded func(url string, sitemap bool) bool) error

	// End records how this worker's part in the run has ended. Call it before Close.
	// Without it, the run counts as Interrupted. After a Finished one it compacts the
	// search index, which ctx may cut short without harm or error.
	End(ctx context.Context, state RunState, cause string) error

	// Close gives back every host. What was not committed stays queued.
	Close() error
}

// A Demand is what a worker asks of [Session.Claim].
type Demand struct {
	// Release gives these hosts back, each to be left alone for a duration. None
	// has a result on its way to Commit. Their unfinished URLs stay queued.
	Release map[string]time.Duration

	// More asks for up to so many more URLs of each of these leased hosts.
	More map[string]int

	// Hosts is the most hosts to lease anew, among those with queued URLs and
	// whether paused or not. Each comes with up to PerHost of its URLs.
	Hosts, PerHost int

	// MaxPages is how many pages the whole crawl may request. Requested is how
	// many this session has, whether their results are committed or yet to be.
	MaxPages, Requested int
}

// A Supply answers a [Demand].
type Supply struct {
	Hosts  []Host // newly leased
	Tasks  []Task // for each host the shallowest first, and then the longest known
	Seeds  []Seed // those that no Claim of this session has returned yet, oldest first
	Counts Counts // of the whole crawl; with several workers, it may lag a little
	Done   bool   // no URL is queued, here or for any other worker

	// JoinedRun is set if the session joined a [Run] that other workers had begun.
	JoinedRun bool

	// Settings are the crawl's, unless a Claim of this session has returned them already.
	Settings []byte

	// Left is what all runs and workers have left of MaxPages, as far as is known.
	// Allowed is how much of that this session may use until its next Claim. The
	// rest is set aside for other workers, and may yet come to this one.
	Left, Allowed int
}

// A Host is what a worker must know of a host that it takes over.
type Host struct {
	Name  string         // as from [HostOf]
	Pause time.Duration  // how much longer it must be left alone
	Spent map[string]int // the number of results committed with each Budget
}

// A Task is a URL to visit, with what is known of it.
type Task struct {
	ID    int64 // the store's own
	URL   string
	Depth int    // see [CheckOnlyDepth]
	Trail string // the crawler's note on how the URL was reached

	// These come from the URL's record, and are zero if it has none.
	Outcome   Outcome
	Detail    Detail
	Version   Version
	Inspected bool
	Sitemap   bool // also set by [Batch.Sitemaps]
}

// A Batch is what [Session.Commit] stores, in the order of its fields.
type Batch struct {
	// Settings, unless empty, replace the crawl's. The store does not read them.
	Settings []byte

	// Forget lists seeds. Each loses its record and its depth and ceases to be a
	// seed, unless it is queued.
	Forget []string

	// Seeds are remembered, once for each URL. Each gets depth 0, and is queued
	// unless it has a record with more detail than Unsettled.
	Seeds []Seed

	// Sitemaps are marked as such for good, and get depth 0. Each is queued if it
	// has no record. One that was not yet marked is queued in any case, and
	// becomes Unsettled. Trail is set on those that had no depth.
	Sitemaps []Sitemap

	// Retries are queued with their Trail, if they are Skipped and not queued.
	Retries []Retry

	Results []Result

	// Pauses says for how long each of these leased hosts must be left alone,
	// even if this worker dies.
	Pauses map[string]time.Duration

	// Admit reports whether a link should be queued. It is cheap and pure, and
	// may be nil if there are no Results.
	Admit func(url string) bool
}

// A Sitemap is a list of URLs that the crawl should read.
type Sitemap struct{ URL, Trail string }

// A Retry is a skipped URL that deserves a visit after all.
type Retry struct{ URL, Trail string }

// A Result ends a [Task]: its URL leaves the queue and, unless Keep is set, its
// record is replaced.
//
// Unless NoFollow is set, the record then offers each of its links a depth: the
// [LinkDepth] of the URL's present one, which may be less than the task's.
//
//   - A link that had no depth takes it along with LinkTrail, and is queued if
//     Admit accepts it.
//   - A link that had a greater depth takes the lesser, and its own record makes
//     its offers again, and so on. Each Skipped URL among those is queued.
//   - The target of a Redirect that is itself recorded as a Redirect, and not
//     queued, is queued again with LinkTrail. This is how loops come to light.
//
// A Skipped result stays queued if its URL's depth is now less than the task's.
// Any result stays queued, and Unsettled, if its URL has become a sitemap since
// the task was handed out. A URL's trail is cleared when it gets a record that
// is not Skipped.
type Result struct {
	Task Task
	Keep bool // leave the record, or the lack of one, as it is, but for its Failure

	// Failure replaces that of a kept record. With Keep, the fields below are ignored.
	Failure Failure

	Page      Page // its URL is that of Task
	Detail    Detail
	Version   Version
	Unlisted  bool // leave the record out of Pages and Counts
	NoFollow  bool
	CheckOnly LinkSet // the links that are followed only in order to check them
	LinkTrail string
	Budget    string // if not empty, add one to this entry of the host's Spent

	// Index, if not nil, lets searches find the page. It is what [Analyze] makes of Page.
	Index *Document
}
