package account

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
)

// maxSeedsTried bounds the seeds to which a typed path may be relative.
const maxSeedsTried = 100

// fileName tells "manual.pdf" from "example.org".
var fileName = regexp.MustCompile(`(?i)\.([sx]?html?|php|aspx?|jsp|pdf|txt|xml|json|` + weburl.ResourceExtensions + `)(\?|#|$)`)

// A site is what a crawl covers, which gives a typed address its meaning.
type site struct {
	seeds    []string // the targets of those that redirect come first
	folders  []fetch.Mount
	checking bool
	maxDepth *int
}

func (r *Reader) readSite(ctx context.Context) (s site, err error) {
	config, err := crawler.StoredConfig(ctx, r.store)
	if err != nil {
		return s, err
	}
	setup, err := r.store.Setup(ctx)
	if err != nil {
		return s, err
	}
	for _, seed := range slices.Backward(setup.Seeds) {
		if seed.From != "" {
			s.seeds = append(s.seeds, seed.URL)
		}
	}
	s.seeds, s.checking = append(s.seeds, config.Seeds...), config.Check || config.CheckExternal
	s.maxDepth = config.MaxDepth

	dir, url, err := crawler.PublishedFolder(ctx, r.store)
	if url != "" {
		s.folders = append(s.folders, fetch.Mount{URL: url, Dir: dir})
	}
	for _, seed := range s.seeds {
		if top := weburl.Dir(seed); weburl.IsFile(seed) {
			s.folders = append(s.folders, fetch.Mount{URL: top, Dir: weburl.FilePath(top)})
		}
	}
	return s, err
}

func (s site) inFolder(url string) bool {
	return slices.ContainsFunc(s.folders, func(folder fetch.Mount) bool { return folder.Holds(url) })
}

// candidates returns the canonical URLs that typed may mean, the likeliest first.
// It looks at the file system only if it is given a working directory.
func (s site) candidates(workDir, typed string) (urls []string) {
	add := func(base, ref string) {
		if url, ok := weburl.Resolve(base, ref); ok {
			urls = append(urls, url)
		}
	}
	typed = unwrap(typed)
	if scheme, _, ok := strings.Cut(typed, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		add("file:///", typed) // the only base from which both files and the web can be reached
		if len(urls) > 0 && weburl.IsFile(urls[0]) && !s.inFolder(urls[0]) {
			return append(s.urlsOfPath(weburl.FilePath(urls[0])), urls...)
		}
		return urls
	}

	path := typed
	if !filepath.IsAbs(path) {
		path = filepath.Join(workDir, typed)
	}
	asPath := s.urlsOfPath(path)
	if workDir != "" && len(s.folders) > 0 && isFile(path) {
		urls = append(asPath, strings.TrimSuffix(weburl.DirURL(path), "/")) // the last serves outside the folders
	}

	seeds := s.seeds[:min(len(s.seeds), maxSeedsTried)]
	host, _, _ := strings.Cut(typed, "/")
	for _, seed := range seeds {
		if host != "" && strings.EqualFold(host, weburl.Host(seed)) {
			add(seed, "//"+typed)
		}
	}
	if origin, err := weburl.BaseURL(host); err == nil && !fileName.MatchString(host) {
		for _, base := range []string{origin, "https://invalid/", "http://invalid/"} {
			add(base, "//"+typed)
		}
	}

	urls = append(urls, asPath...)
	for _, seed := range seeds {
		if weburl.IsFile(seed) { // a folder is the top of its site
			add(seed, strings.TrimPrefix(typed, "/"))
		}
		add(seed, typed)
	}
	return urls
}

// urlsOfPath returns the URLs that a path has in the crawled folders that hold it:
// as a file, and as a directory.
func (s site) urlsOfPath(path string) (urls []string) {
	asDir := weburl.DirURL(filepath.Clean(path))
	for _, folder := range s.folders {
		if within, ok := strings.CutPrefix(asDir, weburl.DirURL(folder.Dir)); ok && filepath.IsAbs(path) {
			if within != "" {
				urls = append(urls, folder.URL+strings.TrimSuffix(within, "/"))
			}
			urls = append(urls, folder.URL+within)
		}
	}
	return urls
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// unwrap removes the spaces, brackets or quotes with which an address was copied.
func unwrap(typed string) string {
	typed = strings.TrimSpace(typed)
	for _, pair := range []string{"<>", `""`, "''", "``", "()"} {
		if len(typed) > len(pair) && typed[0] == pair[0] && typed[len(typed)-1] == pair[1] {
			return typed[1 : len(typed)-1]
		}
	}
	return typed
}
