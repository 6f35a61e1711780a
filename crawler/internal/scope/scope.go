// Package scope decides which URLs belong to a crawl: those under its seeds'
// directories, as its rules widen or narrow them.
package scope

import (
	"fmt"
	"sync"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
)

// A Kind says what a crawl wants from a URL.
type Kind int

// A URL alone tells the first three. Sitemaps are named as such, and a host's
// robots.txt is asked for before its first page.
const (
	Outside  Kind = iota // nothing
	Page                 // its text and links
	External             // its status
	Sitemap
	Robots
)

// A Scope is safe for concurrent use.
type Scope struct {
	mu      sync.RWMutex
	rules   Rules
	seeds   map[string]root
	dirs    map[string]int  // how many seeds have each directory
	origins map[string]bool // of the seeds that are no folders

	ambiguous   map[string][]string // by host, the seeds like /docs, which may be a file or a directory
	directories []string            // those of them whose links have shown a directory
}

// New returns a Scope that has no seeds yet.
func New(rules Rules) *Scope {
	return &Scope{
		rules: rules, seeds: map[string]root{}, dirs: map[string]int{}, origins: map[string]bool{},
		ambiguous: map[string][]string{},
	}
}

// SetRules replaces the rules.
func (s *Scope) SetRules(rules Rules) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = rules
}

// KindOf returns Page, External or Outside.
func (s *Scope) KindOf(url string) Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch seed, isSeed := s.seeds[url]; {
	case isSeed && seed.from == "":
		return Page
	case s.rules.excludes(url):
		return Outside
	case isSeed:
		return Page
	case s.covers(url):
		if s.rules.includes(url) {
			return Page
		}
	case s.rules.CheckExternal && !weburl.IsFile(url), s.rules.Check && s.origins[weburl.Origin(url)]:
		return External
	}
	return Outside
}

// Admits reports whether a link to url is followed or checked.
func (s *Scope) Admits(url string) bool { return s.KindOf(url) != Outside }

// Explain names the rule by which url is no Page, or returns "" if it is one.
func (s *Scope) Explain(url string) string {
	if s.KindOf(url) == Page {
		return ""
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch pattern := firstMatch(s.rules.Exclude, url); {
	case pattern != nil:
		return fmt.Sprintf("it matches --exclude '%s'", pattern)
	case s.covers(url):
		return "it matches no --include"
	case weburl.IsFile(url):
		return "it is outside the seeds' folders"
	case s.rules.BaseURL != "" && weburl.Origin(url) == weburl.Origin(s.rules.BaseURL):
		return "it is not under --base-url"
	case s.origins[weburl.Origin(url)]:
		return "it is outside the seeds' directories, which --whole-site would lift"
	}
	return "it is on another site, which --allow-host would take in"
}

// Filters reports whether url is left out by a pattern, and not by where it lies.
func (s *Scope) Filters(url string) bool {
	kind := s.KindOf(url)
	s.mu.RLock()
	defer s.mu.RUnlock()
	return kind == Outside && (s.rules.excludes(url) || s.covers(url))
}

// Excludes reports whether url matches one of the Exclude patterns.
func (s *Scope) Excludes(url string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.rules.excludes(url)
}

// HasExclusions reports whether [Scope.Excludes] can be true.
func (s *Scope) HasExclusions() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.rules.Exclude) > 0
}

// HasOrigin reports whether the crawl takes in any part of url's origin.
func (s *Scope) HasOrigin(url string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.origins[weburl.Origin(url)] || s.rules.allowsHostOf(url)
}

// AdmitsSitemap reports whether the sitemap at url, which namedBy names, may be
// read. A site of the crawl may keep its sitemaps anywhere, as on a CDN, but
// those cannot lead on to yet other sites.
func (s *Scope) AdmitsSitemap(namedBy, url string) bool {
	return !s.Excludes(url) && (s.HasOrigin(namedBy) || s.HasOrigin(url) || sameSite(namedBy, url))
}

// covers reports whether url is in the crawl, patterns aside.
func (s *Scope) covers(url string) bool {
	origin := weburl.Origin(url)
	if s.rules.WholeSite && s.origins[origin] || (fetch.Mount{URL: s.rules.BaseURL}).Holds(url) {
		return true
	}
	dir := weburl.Dir(url)
	for i := len(origin); i < len(dir); i++ {
		if dir[i] == '/' && s.dirs[dir[:i+1]] > 0 {
			return true
		}
	}
	return s.rules.allowsHostOf(url)
}
