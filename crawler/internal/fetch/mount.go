package fetch

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/braid/braid/crawler/internal/weburl"
)

// A Mount gives the files of a folder their URLs.
type Mount struct {
	URL string `json:"url"` // canonical, and ending in a slash
	Dir string `json:"dir"` // an absolute path
}

// IsLocal reports whether url is read from a folder in a crawl that has this
// Mount, which may be the zero one.
func (m Mount) IsLocal(url string) bool { return weburl.IsFile(url) || m.Holds(url) }

// Holds reports whether url lies under m.URL, or is that without its final slash.
func (m Mount) Holds(url string) bool {
	if m.URL == "" {
		return false
	}
	rest, ok := strings.CutPrefix(url, m.URL[:len(m.URL)-len("/")])
	return ok && (rest == "" || rest[0] == '/' || rest[0] == '?')
}

// name returns the path within the folder of a URL that m holds, unless that
// leads out of it.
func (m Mount) name(url string) (_ string, ok bool) {
	path, _, _ := strings.Cut(url[len(m.URL)-len("/"):], "?")
	name := filepath.Clean("." + filepath.FromSlash(weburl.Unescape(path)))
	return name, filepath.IsLocal(name)
}

// mounts holds each folder that a seed names or lies in.
type mounts struct {
	mu   sync.RWMutex
	list []Mount // sorted, so that a folder comes before those inside it
}

func (ms *mounts) add(m Mount) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if i, found := slices.BinarySearchFunc(ms.list, m, func(a, b Mount) int { return cmp.Compare(a.URL, b.URL) }); !found {
		ms.list = slices.Insert(ms.list, i, m)
	}
}

// find returns the outermost folder that holds url.
func (ms *mounts) find(url string) (_ Mount, ok bool) {
	ms.mu.RLock()
	defer ms.mu.RUnlock()
	for _, m := range ms.list {
		if m.Holds(url) {
			return m, true
		}
	}
	return Mount{}, false
}
