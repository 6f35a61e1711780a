// Package extract reads an HTML page: its title, its visible text and sections, its
// links and resources, and what it asks of crawlers. It sees the page as a browser
// does with scripts and style sheets turned off.
//
// A scanner takes x/net/html's tokens to two collectors: links, and for the text a
// reader with its outline. Its nesting says which elements each tag closes, so no
// tree is built unless a [Selector] needs one.
package extract

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// A Mode says how much of a page is wanted.
type Mode int

const (
	// Full extracts everything.
	Full Mode = iota
	// LinksOnly extracts everything but the Content.
	LinksOnly
)

// A Page is what an HTML document holds. Its URLs are canonical. Its title and
// texts are valid UTF-8 with single spaces and no control characters.
type Page struct {
	Title     string
	Links     []string // each once, in document order, even if NoFollow is set
	Canonical string   // from <link rel=canonical>
	robots.Directives

	// Redirect is the one of Links to which the page refreshes at once, if it has
	// next to nothing else to show.
	Redirect string

	// References has the first reference to each of Links, and each href that
	// cannot be parsed. In the mode Full it also has each text with which the
	// page's content links to another page. For a check it also has the first
	// reference with each fragment, and all have their texts.
	References store.References
	Anchors    store.Anchors // only for a check

	Content // only in the mode Full

	Excess error // the limit that the title, text or links passed, if any; the start is kept
}

// Content is what a reader sees of a page, without its navigation and footers.
type Content struct {
	Text    string
	Outline search.Outline // whose language is in lower case

	// Unselected is set if [Extractor.Content] found nothing, so that all of the
	// page was read.
	Unselected bool
}

const (
	// maxTextBytes bounds what indexing a page takes: some ten times as much memory.
	maxTextBytes = 16 << 20
	// maxTitleBytes is passed only by a <title> that is never closed.
	maxTitleBytes = 64 << 10
	// maxLinkBytes limits the sum of a page's links, each counted together with
	// its base. A long <base> would otherwise multiply a small page into gigabytes.
	maxLinkBytes = 32 << 20
	// maxReferences bounds what is held until the page's base is known.
	maxReferences = 1 << 20
)

var (
	errTooMuchText  = fmt.Errorf("its text is over %d MiB", maxTextBytes>>20)
	errTitleTooLong = fmt.Errorf("its title is over %d KiB", maxTitleBytes>>10)
	errTooManyLinks = fmt.Errorf("its links are over %d MiB in all, or over %d in number", maxLinkBytes>>20, maxReferences)
)

// An Extractor reads pages. Its zero value is ready for concurrent use.
type Extractor struct {
	// Agent is the crawler's product token. A <meta> of that name counts like
	// one named "robots".
	Agent string
	// Check adds what a link check needs: the resources that a browser loads join
	// the links, and references and anchors are complete.
	Check bool
	// Content, if set, selects the elements whose text is read. Links are taken
	// from the whole page.
	Content *Selector

	resolver weburl.Resolver
	workers  sync.Pool
}

// A Source is a page or a style sheet as it was served.
type Source struct {
	URL         string // canonical
	ContentType string
	Language    string // the Content-Language header
	Refresh     string // the Refresh header
	Body        []byte
	Root        string // for a file, the URL of the folder that its links call "/"
}

// A worker has the buffers for one page at a time.
type worker struct {
	scanner
	resolution resolution
}

// maxPooledPage keeps one huge page's buffers from staying in use for ever.
const maxPooledPage = 8 << 20

// Page reads source. It neither changes nor keeps the body.
func (e *Extractor) Page(source Source, mode Mode) Page {
	body, legacy := decode(source.Body, source.ContentType)
	w, _ := e.workers.Get().(*worker)
	if w == nil {
		w = new(worker)
	}
	if len(body) <= maxPooledPage {
		defer e.workers.Put(w)
	}
	var narrowed []byte
	if mode == Full && e.Content != nil {
		narrowed = e.Content.narrow(body)
	}
	t := task{agent: e.Agent, indexing: mode == Full, checking: e.Check, xhtml: isXHTML(source.ContentType)}
	t.reading = t.indexing && narrowed == nil

	w.scan(body, t)
	if link, ok := RefreshLink(source.URL, source.Refresh); ok {
		w.refresh = parseRefresh(source.Refresh)
		w.links.addRefresh([]byte(link))
	}
	r := &w.resolution
	r.reset(location{&e.resolver, source.URL, source.Root, legacy})
	r.resolve(&w.links, t)
	page := Page{
		Title: w.title.String(), Canonical: r.canonical, Directives: w.directives,
		Anchors: cloned(w.links.anchors), Excess: w.excess,
	}
	if w.refresh.atOnce && r.refresh != "" && r.refresh != source.URL {
		if !t.reading {
			w.scan(body, task{reading: true, xhtml: t.xhtml})
		}
		if w.isStub() {
			page.Redirect = r.refresh
		}
	}
	if narrowed != nil {
		w.scan(narrowed, task{reading: true})
		r.resolve(&w.links, w.task)
	}
	if mode == Full {
		page.Content = w.content(source)
		page.Unselected = e.Content != nil && narrowed == nil
	}
	page.Links, page.References, page.Excess = cloned(r.urls), cloned(r.references), cmp.Or(r.excess, page.Excess)
	return page
}

// content returns what the last pass has read.
func (w *worker) content(source Source) (c Content) {
	if text := &w.reader.text; cap(*text) <= maxPooledPage {
		c.Text = text.String()
	} else {
		c.Text = text.surrender()
	}
	c.Outline = search.Outline{
		Language: cmp.Or(w.language, languageTag(source.Language)), Root: source.Root,
		LinkBytes: min(w.links.shownBytes(), len(c.Text)), Sections: w.reader.outline.finish(c.Text),
	}
	return c
}

// StyleSheet returns what the CSS in source loads, as the Links and References of
// a Page.
func (e *Extractor) StyleSheet(source Source) Page {
	var (
		l links
		r resolution
	)
	l.reset(false)
	l.addCSS(bytes.ToValidUTF8(source.Body, []byte("\ufffd")), "style")
	r.reset(location{&e.resolver, source.URL, source.Root, nil})
	r.resolve(&l, task{checking: true})
	return Page{Links: r.urls, References: r.references, Excess: r.excess}
}

func isXHTML(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(contentType), "application/xhtml")
}
