// Package search is how a program asks a crawl's store for pages: a [Request] goes to
// the store's Search method, and [Results] come back. [Parse] describes what a query may say.
package search

import (
	"errors"
	"fmt"
	"iter"
	"net/url"
)

const (
	// DefaultLimit is the number of hits for a request that names none.
	DefaultLimit = 10
	// MaxQueryBytes is the length of the longest query, about a page of text.
	MaxQueryBytes = 2048
)

// ErrBadRequest marks a request that is past a limit. What a query says is
// never the cause: only how long it is.
var ErrBadRequest = errors.New("search: bad request")

// A Request asks for one page of hits.
type Request struct {
	Query string // as the user typed it; see [Parse]

	// Typing says that the query's last word may be unfinished. If the query finds
	// nothing, that word is tried as a prefix before it is taken for a typo.
	Typing bool

	Host string // if set, only this host, written as in a URL: example.org:8443
	Path string // if set, only pages whose path starts so: /docs/
	Lang string // if set, only pages in this language; "en" includes "en-GB"

	Limit  int // the most hits to return; 0 means DefaultLimit
	Offset int // how many better hits to skip
}

// Parse checks the request, fills in its default limit and parses its query.
// An error matches [ErrBadRequest].
func (r *Request) Parse() (Query, error) {
	switch {
	case len(r.Query) > MaxQueryBytes:
		return Query{}, fmt.Errorf("%w: the query has %d bytes and the limit is %d", ErrBadRequest, len(r.Query), MaxQueryBytes)
	case r.Limit < 0 || r.Offset < 0:
		return Query{}, fmt.Errorf("%w: negative limit or offset", ErrBadRequest)
	case r.Limit == 0:
		r.Limit = DefaultLimit
	}
	return Parse(r.Query), nil
}

// Results answers a [Request].
type Results struct {
	Total int   `json:"total"` // all matching pages, whatever the limit and offset
	Hits  []Hit `json:"hits"`  // best first

	// Corrected is the query that was answered, if it is not the one that was asked:
	// with its typos mended, or with a star after an unfinished word. Show it to the user.
	Corrected string `json:"corrected,omitempty"`
}

// A Hit is a page that matches a query. Its strings are plain text, not HTML.
type Hit struct {
	URL        string  `json:"url"`
	Title      string  `json:"title"`
	Snippet    string  `json:"snippet"`    // one line, free of control characters
	Highlights []Span  `json:"highlights"` // the query's terms in Snippet, ascending and disjoint
	Score      float64 `json:"score"`      // higher is better; comparable only within one query

	// Heading and Anchor name the innermost section that matches. They are empty if
	// the page matches as a whole, or outside its sections. URL has no fragment.
	Heading string `json:"heading"`
	Anchor  string `json:"anchor"` // without "#", and not escaped

	TitleHighlights []Span `json:"-"` // the query's terms in Title
}

// Link returns the URL that leads straight to the hit's section.
func (h Hit) Link() string {
	if h.Anchor == "" {
		return h.URL
	}
	return h.URL + (&url.URL{Fragment: h.Anchor}).String()
}

// A Span is the bytes [Start, End) of a string.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Pieces cuts text at the edges of spans, which must ascend, and yields each
// piece with whether it is highlighted. Together the pieces are text.
func Pieces(text string, spans []Span) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		done := 0
		for _, span := range spans {
			if span.Start > done && !yield(text[done:span.Start], false) {
				return
			}
			if !yield(text[span.Start:span.End], true) {
				return
			}
			done = span.End
		}
		if done < len(text) {
			yield(text[done:], false)
		}
	}
}

// A Host is a value that [Request.Host] can take.
type Host struct {
	Name  string `json:"name"`
	Pages int    `json:"pages"` // how many of its pages are indexed
}
