package crawler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// maxSeedMoves is how many redirects in a row may move a seed's scope.
const maxSeedMoves = 5

// A scope says which URLs belong to a crawl. It is safe for concurrent use.
type scope struct {
	wholeSite, checkExternal bool
	include, exclude         []*regexp.Regexp
	allowedHosts             []string // name, name:port or *.name

	mu      sync.RWMutex
	seeds   map[string]root
	dirs    map[string]int  // how many seeds have each directory
	origins map[string]bool // of the seeds
}

// A root is the part of a site that a seed takes in.
type root struct {
	dir   string // a URL that ends in a slash
	from  string // the seed that redirected here, if any
	moves int    // redirects from a seed that the user gave
}

func newScope(config Config) (*scope, error) {
	s := &scope{
		wholeSite: config.WholeSite, checkExternal: config.CheckExternal, include: config.Include, exclude: config.Exclude,
		seeds: map[string]root{}, dirs: map[string]int{}, origins: map[string]bool{},
	}
	for _, typed := range config.AllowHosts {
		name := strings.TrimSpace(typed)
		if !strings.Contains(name, "://") {
			name = "http://" + name
		}
		u, ok := weburl.Resolve("http://invalid/", name)
		if !ok || weburl.Target(u) != "/" {
			return nil, fmt.Errorf("bad host %q: want name, name:port or *.name", typed)
		}
		s.allowedHosts = append(s.allowedHosts, weburl.Host(u))
	}
	return s, nil
}

// add takes in a seed, and reports whether it is new.
func (s *scope) add(seed store.Seed) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.seeds[seed.URL]; known {
		return false
	}
	origin := weburl.Origin(seed.URL)
	r := root{dir: weburl.Dir(seed.URL), from: seed.From}
	from, moved := s.seeds[seed.From]
	if moved {
		r.moves = from.moves + 1
	}
	switch path := weburl.Target(from.dir); {
	case s.wholeSite && !weburl.IsFile(seed.URL):
		r.dir = origin + "/"
	case moved && weburl.Target(seed.URL) == weburl.Target(seed.From)+"/":
		s.narrow(seed.From)
	case moved && strings.HasPrefix(weburl.Target(seed.URL), path):
		r.dir = origin + path
	}
	s.seeds[seed.URL], s.origins[origin] = r, true
	s.dirs[r.dir]++
	if bare := strings.TrimSuffix(seed.URL, "/"); !s.wholeSite && s.seeds[bare+"/"] != (root{}) {
		s.narrow(bare)
	}
	return true
}

// narrow takes note that url, which looked like a file in its parent directory,
// is itself a directory. So are the seeds of the same path that moved to it.
func (s *scope) narrow(url string) {
	for path := weburl.Target(url); s.seeds[url] != (root{}) && weburl.Target(url) == path; {
		r := s.seeds[url]
		if r.dir == url+"/" {
			return
		}
		s.dirs[r.dir]--
		r.dir = url + "/"
		s.dirs[r.dir]++
		s.seeds[url], url = r, r.from
	}
}

// follows reports whether from is a seed whose redirect makes a seed of to: one
// within its directory, to https, or to or from www.
func (s *scope) follows(from, to string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, isSeed := s.seeds[from]
	switch {
	case !isSeed || r.moves >= maxSeedMoves || matchesAny(s.exclude, to):
		return false
	case weburl.Origin(from) == weburl.Origin(to):
		return strings.HasPrefix(to, r.dir)
	}
	return sameSite(from, to)
}

// sameSite reports whether two URLs have hosts that differ by "www." at most. A
// different port is another site, unless it comes with a change to https.
func sameSite(from, to string) bool {
	host := weburl.Host
	if strings.HasPrefix(from, "http:") && strings.HasPrefix(to, "https:") {
		host = weburl.Hostname
	}
	return strings.TrimPrefix(host(from), "www.") == strings.TrimPrefix(host(to), "www.")
}

// kindOf returns how url is to be visited: as a page, as an outgoing link, or not.
func (s *scope) kindOf(url string) kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, isSeed := s.seeds[url]
	switch {
	case isSeed:
		return pageKind
	case matchesAny(s.exclude, url):
		return outside
	case s.underSeed(url) || s.allows(url):
		if len(s.include) == 0 || matchesAny(s.include, url) {
			return pageKind
		}
	case s.checkExternal && !weburl.IsFile(url):
		return externalKind
	}
	return outside
}

func (s *scope) admits(url string) bool { return s.kindOf(url) != outside }

func (s *scope) isSeed(url string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.seeds[url]
	return ok
}

// hasOrigin reports whether the crawl takes in any part of url's origin.
func (s *scope) hasOrigin(url string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.origins[weburl.Origin(url)] || s.allows(url)
}

// admitsSitemap reports whether the sitemap at url, which namedBy names, may be
// read. It may lie outside the seed's directory, but not on another site.
func (s *scope) admitsSitemap(namedBy, url string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return !matchesAny(s.exclude, url) && (s.origins[weburl.Origin(url)] || s.allows(url) || sameSite(namedBy, url))
}

func (s *scope) underSeed(url string) bool {
	dir := weburl.Dir(url)
	for i := len(weburl.Origin(url)); i < len(dir); i++ {
		if dir[i] == '/' && s.dirs[dir[:i+1]] > 0 {
			return true
		}
	}
	return false
}

func (s *scope) allows(url string) bool {
	return slices.ContainsFunc(s.allowedHosts, func(allowed string) bool {
		host := weburl.Host(url)
		name := host
		if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
			name = host[:i]
		}
		if suffix, wild := strings.CutPrefix(allowed, "*"); wild && strings.HasPrefix(suffix, ".") {
			return strings.HasSuffix(host, suffix) || strings.HasSuffix(name, suffix)
		}
		return allowed == host || allowed == name
	})
}

func matchesAny(patterns []*regexp.Regexp, url string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(url) })
}
