// Package extract reads an HTML page in one pass: its title, its visible text,
// its links and what it asks of crawlers. It sees the page as a browser does
// with scripts turned off.
package extract

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/weburl"
)

// A Mode says how much of a page is wanted.
type Mode int

const (
	// Full extracts everything.
	Full Mode = iota
	// LinksOnly extracts everything but the text.
	LinksOnly
)

// A Page is what an HTML document holds. Its URLs are canonical. Its title and
// text are valid UTF-8 with single spaces and no control characters.
type Page struct {
	Title     string
	Text      string
	Links     []string // each once, in document order, even if NoFollow is set
	Canonical string   // from <link rel=canonical>
	robots.Directives

	Excess error // the limit that the title, text or links passed, if any; the start is kept
}

const (
	// maxTextBytes bounds what indexing a page takes: some ten times as much memory.
	maxTextBytes = 16 << 20
	// maxTitleBytes is passed only by a <title> that is never closed.
	maxTitleBytes = 64 << 10
	// maxLinkBytes limits the sum of a page's links, each counted together with
	// its base. A long <base> would otherwise multiply a small page into gigabytes.
	maxLinkBytes = 32 << 20
)

var (
	errTooMuchText  = fmt.Errorf("its text is over %d MiB", maxTextBytes>>20)
	errTitleTooLong = fmt.Errorf("its title is over %d KiB", maxTitleBytes>>10)
	errTooManyLinks = fmt.Errorf("its links are over %d MiB in all", maxLinkBytes>>20)
)

// An Extractor reads pages. Its zero value is ready for concurrent use.
type Extractor struct {
	// Agent is the crawler's product token. A <meta> of that name counts like
	// one named "robots".
	Agent string

	resolver weburl.Resolver
	scanners sync.Pool
}

// A Source is a page as it was served.
type Source struct {
	URL         string // canonical
	ContentType string
	Body        []byte
	Root        string // for a file, the URL of the folder that its links call "/"
}

// maxPooledPage keeps one huge page's buffers from staying in use for ever.
const maxPooledPage = 8 << 20

// Page reads source. It neither changes nor keeps the body.
func (e *Extractor) Page(source Source, mode Mode) Page {
	s, _ := e.scanners.Get().(*scanner)
	if s == nil {
		s = new(scanner)
	}
	body, legacy := decode(source.Body, source.ContentType)
	s.reset(e.Agent, mode, isXHTML(source.ContentType))
	if mode == Full {
		s.text = slices.Grow(s.text, min(len(body), maxTextBytes)) // growing by steps would leave five times as much garbage
	}
	s.scan(body)
	page := Page{Title: s.title.String(), Directives: s.directives, Excess: s.excess}
	s.links.resolve(&page, &e.resolver, source, legacy)
	if len(body) <= maxPooledPage {
		page.Text = s.text.String()
		e.scanners.Put(s)
	} else {
		page.Text = s.text.surrender()
	}
	return page
}

// RefreshLink returns where a Refresh header on the response for url leads.
func RefreshLink(url, header string) (link string, ok bool) {
	target := refreshTarget(header)
	if target == "" {
		return "", false
	}
	return weburl.Resolve(url, target)
}

func isXHTML(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), "application/xhtml")
}
