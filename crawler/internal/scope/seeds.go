package scope

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// maxSeedMoves is how many redirects in a row may move a seed's scope.
const maxSeedMoves = 5

// fileExtension matches the end of "index.php", and not that of "v1.2".
var fileExtension = regexp.MustCompile(`\.[A-Za-z]+$`)

// A root is the part of a site that a seed takes in.
type root struct {
	dir   string // a URL that ends in a slash
	from  string // what redirected here or listed it; empty for a seed that a user gave
	moves int    // redirects from such a seed
}

// Add takes in a seed, and reports whether it is new.
func (s *Scope) Add(seed store.Seed) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.seeds[seed.URL]; known {
		return false
	}
	origin, target := weburl.Origin(seed.URL), weburl.Target(seed.URL)
	r := root{dir: weburl.Dir(seed.URL), from: seed.From}
	from, moved := s.seeds[seed.From]
	if moved {
		r.moves = from.moves + 1
	}
	if below := weburl.Target(seed.From) + "/"; moved && strings.HasPrefix(target, below) && (target == below || s.isAmbiguous(seed.From)) {
		s.narrow(seed.From)
	}
	if path := weburl.Target(s.seeds[seed.From].dir); moved && strings.HasPrefix(target, path) {
		r.dir = origin + path
	}
	s.seeds[seed.URL] = r
	if !s.rules.isLocal(seed.URL) {
		s.origins[origin] = true
	}
	s.dirs[r.dir]++
	if host := store.HostOf(seed.URL); s.isAmbiguous(seed.URL) {
		s.ambiguous[host] = append(s.ambiguous[host], seed.URL)
	}
	if bare := strings.TrimSuffix(seed.URL, "/"); s.seeds[bare+"/"] != (root{}) {
		s.narrow(bare)
	}
	return true
}

// Dir returns the directory that the seed at url takes in, or "" if it is no seed.
func (s *Scope) Dir(url string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.seeds[url].dir
}

// IsSeed reports whether url has been added.
func (s *Scope) IsSeed(url string) bool { return s.Dir(url) != "" }

// Ambiguous returns the host's seeds like /docs, which are taken for a file in
// their parent directory and may yet prove to be a directory themselves.
func (s *Scope) Ambiguous(host string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(s.ambiguous[host]), func(url string) bool { return !s.isAmbiguous(url) })
}

// AmbiguousHosts returns the hosts for which [Scope.Ambiguous] may have seeds.
func (s *Scope) AmbiguousHosts() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.ambiguous))
}

// Directories returns, sorted, the seeds that [Scope.Disambiguate] or
// [Scope.SetDirectories] has made directories.
func (s *Scope) Directories() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(slices.Values(s.directories))
}

// SetDirectories makes a directory of each ambiguous seed among urls.
func (s *Scope) SetDirectories(urls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, url := range urls {
		if s.isAmbiguous(url) {
			s.narrow(url)
			s.directories = append(s.directories, url)
		}
	}
}

func (s *Scope) isAmbiguous(url string) bool {
	r, isSeed := s.seeds[url]
	if !isSeed || r.dir == url+"/" || weburl.IsFile(url) {
		return false
	}
	if r.from != "" && weburl.Target(r.from) != weburl.Target(url) {
		return false // the user named another path, and that sets the directory
	}
	name := url[len(weburl.Dir(url)):]
	return name != "" && !strings.Contains(name, "?") && !fileExtension.MatchString(name)
}

// Disambiguate is given the links of the page at url. If that is an ambiguous
// seed and links to a page below itself, it becomes a directory.
func (s *Scope) Disambiguate(url string, links []string) {
	if !s.IsSeed(url) {
		return
	}
	isPageBelow := func(link string) bool { // an article may keep its images there
		return strings.HasPrefix(link, url+"/") && (!fileExtension.MatchString(link) || weburl.PageType(link) != "")
	}
	if slices.ContainsFunc(links, isPageBelow) {
		s.SetDirectories([]string{url})
	}
}

// narrow takes note that url, which looked like a file in its parent directory,
// is itself a directory. So are the seeds of the same path that moved to it.
func (s *Scope) narrow(url string) {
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

// MovesSeed reports whether from is a seed whose redirect makes a seed of to: one
// within its directory, to https, or to or from www.
func (s *Scope) MovesSeed(from, to string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, isSeed := s.seeds[from]
	switch {
	case !isSeed || r.moves >= maxSeedMoves || s.rules.excludes(to):
		return false
	case weburl.Origin(from) == weburl.Origin(to):
		return strings.HasPrefix(to, r.dir) || s.rules.WholeSite && !weburl.IsFile(to)
	}
	return sameSite(from, to)
}

// SeedsFor returns the seeds that the crawl needs in order to take in the pages
// of a sitemap that the user gave. They are pages on the sitemap's own site or,
// if it lists just one site, on that.
func (s *Scope) SeedsFor(sitemap string, pages []string) (seeds []store.Seed) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	oneSite := !slices.ContainsFunc(pages, func(url string) bool { return !sameSite(pages[0], url) && !sameSite(url, pages[0]) })
	uncovered := slices.DeleteFunc(slices.Clone(pages), func(url string) bool {
		return s.covers(url) || s.rules.excludes(url) || !s.rules.includes(url) || !oneSite && !sameSite(sitemap, url)
	})
	slices.SortStableFunc(uncovered, func(a, b string) int { return cmp.Compare(len(weburl.Dir(a)), len(weburl.Dir(b))) })
	added := New(Rules{})
	for _, url := range uncovered {
		if !added.covers(url) {
			seeds = append(seeds, store.Seed{URL: url, From: sitemap})
			added.Add(store.Seed{URL: url})
		}
	}
	return seeds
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
