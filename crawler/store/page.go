package store

import (
	"strings"
	"time"
)

// An Outcome says how the visit to a URL ended. It is empty for a URL that has
// not been tried.
type Outcome string

// The outcomes of a visit.
const (
	OK        Outcome = "ok"
	Redirect  Outcome = "redirect"
	Broken    Outcome = "broken"
	Blocked   Outcome = "blocked"   // by robots.txt
	Throttled Outcome = "throttled" // the server kept asking us to come back later
	Truncated Outcome = "truncated" // the body passed a limit; what came before it is kept
	Skipped   Outcome = "skipped"   // by a limit or as a trap, without a request
)

// Requested reports whether o is that of a page which was asked for, and so
// counts against a limit on pages.
func (o Outcome) Requested() bool { return o != "" && o != Blocked && o != Skipped }

// Detail says how much a record holds, and so whether a later crawl that wants
// more should visit the URL again.
type Detail int

// The levels of detail, least first.
const (
	Unsettled Detail = iota // not tried, or to be tried again: skipped, or a passing failure
	Checked                 // the status alone, as for an outgoing link
	Linked                  // everything but the text
	Complete
)

// A Page is the record of a URL.
type Page struct {
	URL         string
	Depth       int  // the shortest path from a seed; the store keeps it, and Commit ignores it
	CheckOnly   bool // every path to it has a link of [Result.CheckOnly]; likewise
	Sitemap     bool // robots.txt or an index has named it as one; likewise
	Outcome     Outcome
	Status      int    // 0 with no response
	Error       string // the cause of any outcome but OK and Redirect
	ContentType string
	Title       string
	Text        string
	Links       []string // distinct, in document order; for a Redirect, its target alone
	Canonical   string
	Fetched     time.Time // kept to the second

	Outline    []byte     // as from [search.Outline.Pack]
	References References // how the page wrote its Links
	Anchors    Anchors    // for a Redirect, its fragment; for a directory under a base URL, its scripts and style sheets
	Inspected  bool       // a checking crawl made the record, so References and Anchors are whole
	Unlisted   bool       // as from [Result.Unlisted]; Commit ignores it
	Failure    Failure    // as from [Result.Failure]; likewise
}

// A Failure says why the latest visit to a URL got no answer worth recording, so
// that an older record was kept. It is zero if that is not the case.
type Failure struct {
	Outcome Outcome
	Status  int
	Error   string
}

// An Entry is all that a store knows of a URL, other than its record's bulk.
type Entry struct {
	Page // brief; without a record only URL, Depth, CheckOnly and Sitemap are set

	Known     bool // it has a depth or a record, or some record has linked to it
	Queued    bool
	Excluded  bool // by [Session.Exclude]
	Detail    Detail
	IndexedAs string // what a search finds for its words: itself, a duplicate or nothing
}

// A Version identifies the content that a record was made from.
type Version struct {
	ETag, LastModified string
	Checksum           int64
}

// A Seed is a URL at which the crawl starts.
type Seed struct {
	URL  string
	From string // the seed that redirected here, if any
}

// Counts sums up a crawl. Unlisted and excluded records count only in Queued.
type Counts struct {
	Outcomes map[Outcome]int // without zero entries
	Queued   int             // URLs waiting or being visited, recorded before or not
	Stale    int             // records with a [Failure]
}

// Requested returns the number of pages that were asked for.
func (c Counts) Requested() int {
	total := 0
	for outcome, n := range c.Outcomes {
		if outcome.Requested() {
			total += n
		}
	}
	return total
}

// HostOf returns the host, with its port, under which a URL is queued. It is
// empty for a file.
func HostOf(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	return host
}
