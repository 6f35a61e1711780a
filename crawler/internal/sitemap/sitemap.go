// Package sitemap reads the formats of sitemaps.org: URL sets, sitemap indexes,
// RSS and Atom feeds, and plain lists, each of them gzipped or not.
package sitemap

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/braid/braid/crawler/internal/gunzip"
)

// MaxSize is the protocol's limit on a sitemap's size once decompressed.
const MaxSize = 50 << 20

// The XML decoder holds a whole token and every open element in memory, so
// these are limited too, far above what real sitemaps have.
const (
	maxToken = 1 << 20
	maxDepth = 100
)

// ErrTooLarge reports a sitemap that passes a limit.
var ErrTooLarge = errors.New("sitemap is too large")

var errUnreadable = errors.New("neither XML nor a list of URLs, in UTF-8")

// A Sitemap holds URLs as they were written.
type Sitemap struct {
	Pages    []string
	Sitemaps []string // further sitemaps, if this is an index
}

var xmlRoot = regexp.MustCompile(`^\x{feff}?(\s|<\?[^>]*>|<!--[^>]*>)*<(urlset|sitemapindex)[\s>]`)

// HasXMLRoot reports whether body starts as a URL set or an index does. Scripts
// that make sitemaps often serve them as HTML.
func HasXMLRoot(body []byte) bool { return xmlRoot.Match(body[:min(len(body), 1024)]) }

// Parse reads a sitemap. With an error, it returns the URLs that came before.
func Parse(body []byte) (Sitemap, error) {
	var source io.Reader = bytes.NewReader(body)
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		unzipped := new(gunzip.Reader)
		if err := unzipped.Reset(source); err != nil {
			return Sitemap{}, fmt.Errorf("sitemap: %w", err)
		}
		source = unzipped
	}
	limit := &limiter{source: source}
	r := bufio.NewReader(limit)
	start, _ := r.Peek(512) // a failure repeats on the next read
	parse := parseList
	if bytes.HasPrefix(bytes.TrimLeft(start, "\ufeff \t\r\n"), []byte("<")) {
		parse = parseXML
	}
	s, err := parse(r, limit)
	if err != nil && !errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("sitemap: %w", err)
	}
	return s, err
}

func parseXML(r io.Reader, limit *limiter) (Sitemap, error) {
	d := xml.NewDecoder(r)
	d.CharsetReader = charset.NewReaderLabel
	d.Strict = false // a bare "&" in a URL is common
	var (
		s    Sitemap
		open []xml.Name
		loc  []byte
	)
	// in reports whether the open element is a child of the given parent. Extensions
	// reuse the names in their own spaces, as in <url><image:loc> and <item><atom:link>.
	in := func(parent, child string) bool {
		n := len(open)
		return n > 2 && open[n-2].Local == parent && open[n-1] == xml.Name{Space: open[n-2].Space, Local: child}
	}
	// target returns the list that the open element's text belongs in, or nil.
	target := func() *[]string {
		switch {
		case in("url", "loc"), in("item", "link"):
			return &s.Pages
		case in("sitemap", "loc"):
			return &s.Sitemaps
		}
		return nil
	}
	for rooted := false; ; rooted = rooted || len(open) > 0 {
		limit.startToken()
		token, err := d.Token()
		if errors.Is(err, io.EOF) && !rooted {
			return s, errUnreadable
		} else if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return s, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if open = append(open, t.Name); len(open) > maxDepth {
				return s, fmt.Errorf("%w: elements are nested over %d deep", ErrTooLarge, maxDepth)
			}
			if href := attribute(t, "href"); href != "" && in("entry", "link") && cmp.Or(attribute(t, "rel"), "alternate") == "alternate" {
				s.Pages = append(s.Pages, href)
			}
		case xml.CharData:
			if target() != nil {
				loc = append(loc, t...)
			}
		case xml.EndElement:
			if u, list := bytes.TrimSpace(loc), target(); list != nil && len(u) > 0 {
				*list = append(*list, string(u))
			}
			open, loc = open[:len(open)-1], loc[:0]
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func parseList(r io.Reader, limit *limiter) (Sitemap, error) {
	var s Sitemap
	blank := true
	for lines := bufio.NewReader(r); ; {
		limit.startToken()
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return s, err
		}
		line = strings.Trim(line, "\ufeff \t\r\n")
		if blank = blank && line == ""; strings.HasPrefix(line, "http") {
			s.Pages = append(s.Pages, line)
		}
		if err != nil && !blank && s.Pages == nil {
			return s, errUnreadable
		} else if err != nil {
			return s, nil
		}
	}
}

// A limiter fails once the document or its current token is too long.
type limiter struct {
	source       io.Reader
	total, token int
}

func (l *limiter) startToken() { l.token = 0 }

func (l *limiter) Read(p []byte) (int, error) {
	switch {
	case l.total > MaxSize:
		return 0, fmt.Errorf("%w: over %d MiB", ErrTooLarge, MaxSize>>20)
	case l.token > maxToken:
		return 0, fmt.Errorf("%w: one element or line is over %d MiB", ErrTooLarge, maxToken>>20)
	}
	n, err := l.source.Read(p)
	l.total += n
	l.token += n
	return n, err
}
