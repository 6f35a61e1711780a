package crawler

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

var errNotOneFolder = errors.New("a base URL needs exactly one folder among the seeds")

// A layout says where a crawl's folders and its store were during a run. The next
// run compares it with its own, to tell whether the folders' URLs have changed.
type layout struct {
	Home  string      `json:"home,omitempty"` // the directory of the store's file, if it is one
	Mount fetch.Mount `json:"mount,omitzero"` // the folder that has the base URL

	// FormerURLs are earlier base URLs. The records under them came from a folder,
	// and must not pass for those of the published site.
	FormerURLs []string `json:"former,omitempty"`
}

// fileURL returns the URL that a seed would have without a base URL.
func (l layout) fileURL(seed string) string {
	if l.Mount.URL != "" && strings.HasPrefix(seed, l.Mount.URL) {
		return weburl.DirURL(l.Mount.Dir) + seed[len(l.Mount.URL):]
	}
	return seed
}

// publishedURL undoes fileURL.
func (l layout) publishedURL(seed string) string {
	if l.Mount.URL != "" {
		if rest, ok := strings.CutPrefix(seed, weburl.DirURL(l.Mount.Dir)); ok {
			return l.Mount.URL + rest
		}
	}
	return seed
}

// isFormer reports whether url may be where a folder was, if no seed takes it in now.
func (l layout) isFormer(url string) bool {
	return weburl.IsFile(url) || slices.ContainsFunc(l.FormerURLs, func(base string) bool { return strings.HasPrefix(url, base) })
}

// placed holds a run's seeds under the URLs that they have now.
type placed struct {
	layout
	given  []fetch.Seed
	stored []store.Seed
	moved  map[string]string // the new URL of each stored seed that has one
}

// placeFolders works out where the folders are now, given the layout of the last run.
func (c *Crawler) placeFolders(st store.Reader, last layout, stored []store.Seed, baseURL string) (placed, error) {
	p := placed{given: slices.Clone(c.seeds), stored: slices.Clone(stored), moved: map[string]string{}}
	if file, ok := st.(interface{ Path() string }); ok {
		p.Home = filepath.Dir(file.Path())
	}
	given := folderSeeds(c.seeds)
	now := func(seed string) string { return relocate(last.fileURL(seed), last.Home, p.Home, given) }

	var known []string
	for _, seed := range stored {
		if url := now(seed.URL); weburl.IsFile(url) {
			known = append(known, url)
		}
	}
	if baseURL != "" {
		candidates := known
		if c.config.BaseURL != "" && len(given) > 0 {
			candidates = given
		} else if last.Mount.URL != "" {
			candidates = []string{now(last.Mount.URL)}
		}
		if len(candidates) != 1 {
			return p, errNotOneFolder
		}
		p.Mount = fetch.Mount{URL: baseURL, Dir: weburl.FilePath(weburl.Dir(candidates[0]))}
	}

	for i := range p.given {
		p.given[i].URL = p.publishedURL(p.given[i].URL)
	}
	for i, seed := range stored {
		if last.Mount.URL == baseURL && last.Mount.Holds(seed.URL) {
			continue // it keeps its URL, whichever folder is there now
		}
		if url := p.publishedURL(now(seed.URL)); url != seed.URL {
			p.stored[i].URL, p.moved[seed.URL] = url, url
		}
	}
	p.FormerURLs = slices.DeleteFunc(append(last.FormerURLs, last.Mount.URL), func(url string) bool { return url == "" || url == baseURL })
	if len(given)+len(known) == 0 {
		p.Home = "" // a crawl of the web need not know
	}
	return p, nil
}

func folderSeeds(seeds []fetch.Seed) (urls []string) {
	for _, seed := range seeds {
		if weburl.IsFile(seed.URL) && !slices.Contains(urls, seed.URL) {
			urls = append(urls, seed.URL)
		}
	}
	return urls
}

// relocate returns where the seed at url has gone, if it is a folder or file: with
// its store, from one home to another, or else to a given seed of the same name.
func relocate(url, lastHome, home string, given []string) string {
	if !weburl.IsFile(url) || slices.Contains(given, url) {
		return url
	}
	path := weburl.FilePath(url)
	if relative, err := filepath.Rel(lastHome, path); err == nil && home != "" && home != lastHome {
		if beside, _, err := weburl.Seed(filepath.Join(home, relative)); err == nil {
			return beside
		}
	}
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		for _, seed := range given {
			if filepath.Base(weburl.FilePath(seed)) == filepath.Base(path) {
				return seed
			}
		}
	}
	return url
}
