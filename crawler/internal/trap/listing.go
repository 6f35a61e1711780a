package trap

import (
	"hash/maphash"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/internal/weburl"
)

const (
	minNewItems   = 2        // on a page that vouches for the next
	maxPageDigits = 7        // a longer number is a date or a time
	listedSize    = 16 << 20 // a quarter to half a million items
)

// Listings tells a long listing from a pager that runs on past its last item. It
// remembers the items that numbered pages of each pattern have linked to, and a
// page that adds to them vouches for the other pages of its listing.
//
// An item that is forgotten, as by a new run, can vouch once more. The zero value
// is ready, and safe for concurrent use.
type Listings struct {
	mu     sync.Mutex
	listed cache.Cache[uint64, struct{}] // by a hash of the pattern and the item
}

var listedSeed = maphash.MakeSeed()

// Past is [Trail.Past] for a page with the given links, of which the crawl follows
// those that admits accepts. It notes too if they show a month of a calendar.
func (l *Listings) Past(t Trail, page string, links []string, admits func(url string) bool) Trail {
	next := t.Past(page)
	listing, number := cutPageNumber(page)
	if number == "" {
		if indexDigit(weburl.Target(page)) >= 0 { // or it is no page of a calendar
			next.calendar = t.calendar.past(links)
		}
		return next
	}
	pattern := Pattern(page)
	var items []uint64
	for _, link := range links {
		if Pattern(link) != pattern && !namesPage(link, number) && admits(link) {
			items = append(items, maphash.Comparable(listedSeed, [2]string{pattern, link}))
		}
	}
	if l.add(items) >= minNewItems {
		next.listing = shortHash(listing)
	}
	return next
}

// add returns how many of the items are new.
func (l *Listings) add(items []uint64) (added int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listed.Size = listedSize
	for _, item := range items {
		if _, known := l.listed.Get(item); !known {
			l.listed.Put(item, struct{}{}, 0)
			added++
		}
	}
	return added
}

// vouchesFor reports whether t comes from a page of url's listing that had new items.
func (t Trail) vouchesFor(url string) bool {
	if t.listing == 0 {
		return false
	}
	listing, number := cutPageNumber(url)
	return number != "" && shortHash(listing) == t.listing
}

// namesPage reports whether link has the given page number, as do the links to a
// page's print view or translation, and those that return to it after signing in.
func namesPage(link, number string) bool {
	if unescaped, err := url.QueryUnescape(link); err == nil {
		link = unescaped
	}
	_, own := cutPageNumber(link)
	return own == number
}

// cutPageNumber returns url without its page number, and that number. It is empty
// unless url calls it one, as in "?start=40", "/page/3" or "/page-3.html".
func cutPageNumber(url string) (listing, number string) {
	for rest := url; ; {
		end := strings.LastIndexAny(rest, digits) + 1
		if end <= len(weburl.Origin(url)) {
			return url, ""
		}
		rest = strings.TrimRight(rest[:end], digits)
		if end-len(rest) <= maxPageDigits && !strings.HasPrefix(url[end:], "-") && endsInPaging(rest) {
			return rest + url[end:], url[len(rest):end]
		}
	}
}

// endsInPaging reports whether a number after s would be that of a page.
func endsInPaging(s string) bool {
	if name, ok := strings.CutSuffix(s, "="); ok {
		return slices.Contains(pagingParameters, name[strings.LastIndexAny(name, "?&")+1:])
	}
	s = strings.TrimRight(s, "/-_")
	return s[len(strings.TrimRight(s, letters)):] == "page"
}
