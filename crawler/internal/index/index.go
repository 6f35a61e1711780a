// Package index is the full-text index of a crawl. A store keeps its rows, in two
// tables that it need not understand, and commits them together with the pages.
//
// The index is a set of immutable segments. [Analyze] turns a page into a document,
// and [Build] turns the documents of a commit into a segment, without reading
// anything. A page is replaced or deleted by a later segment that has it too.
// [Index.Merge] keeps the segments few, and drops what has been replaced.
//
// A search takes these steps:
//
//	view.go               finds out which documents count
//	filter.go             narrows them down by host, path and language
//	variant.go            finds the other forms of the query's words
//	term.go, phrase.go    read the posting lists of each term
//	match.go, typo.go     decide which documents match, and mend a query that finds none
//	option.go, run.go     tell options from exclusions, and cut text without spaces into words
//	duplicates.go         keeps one of those that are the same
//	rank.go               scores them, with names.go and links.go
//	passage.go            finds where each of the best has the most of the query
//	present.go            reads that passage, and names its section
//
// format.go describes the bytes, and rows.go what a store provides.
package index

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/search"
)

// ErrVersion is the error for segments that are [Outdated].
var ErrVersion = errors.New("another version of the crawler wrote the search index; open the store again to rebuild it")

var errDamaged = errors.New("the search index is damaged")

// An Index reads and merges the segments of one store, and caches what it has read.
// The zero value is ready for concurrent use.
type Index struct {
	latest atomic.Pointer[view]

	mu     sync.Mutex
	blocks cache.Cache[cacheKey, []byte]
}

// Outdated reports whether another version of the analyzer wrote any of segments. The
// store must then remove them all, and index its pages again.
func Outdated(segments []Segment) bool {
	return slices.ContainsFunc(segments, func(s Segment) bool {
		_, err := decodeSummary(s.Summary)
		return errors.Is(err, ErrVersion)
	})
}

// Search answers a request. If that is past a limit, the error matches [search.ErrBadRequest].
func (x *Index) Search(ctx context.Context, store Snapshot, req search.Request) (search.Results, error) {
	query, err := req.Parse()
	if err != nil {
		return search.Results{}, err
	}
	r, err := x.newReader(ctx, store)
	if err != nil {
		return search.Results{}, err
	}
	m, err := r.match(ctx, req, query)
	if err != nil {
		return search.Results{}, err
	}
	r.dropDuplicates(m.matching)
	results := search.Results{Total: m.matching.len(), Hits: []search.Hit{}, Corrected: m.corrected}
	if req.Offset >= results.Total {
		return results, nil
	}
	best, err := r.rank(ctx, m, req.Offset, min(req.Limit, results.Total-req.Offset))
	if err != nil {
		return search.Results{}, err
	}
	if results.Hits, err = r.present(ctx, store, m.terms, best); err != nil {
		return search.Results{}, err
	}
	return results, nil
}

// Hosts lists the hosts that have pages which a search can find, the largest first.
func (x *Index) Hosts(ctx context.Context, rows Rows) ([]search.Host, error) {
	r, err := x.newReader(ctx, rows)
	if err != nil {
		return nil, err
	}
	hosts := r.hosts.Load()
	if hosts == nil {
		counted, err := r.countHosts(ctx)
		if err != nil {
			return nil, err
		}
		hosts = &counted
		r.hosts.Store(hosts)
	}
	return slices.Clone(*hosts), nil
}

func (r reader) countHosts(ctx context.Context) ([]search.Host, error) {
	contents := map[string][]uint64{}
	err := r.scan(ctx, []keyRange{startingWith(hostKeys)}, func(_ int, key []byte, l list) {
		host := string(key[len(hostKeys):])
		found := contents[host]
		p := l.open()
		for i := range p.length {
			if document := p.document(i); r.live.has(document) {
				found = append(found, l.part.record(document-p.base).content())
			}
		}
		contents[host] = found
	})
	var hosts []search.Host
	for name, found := range contents {
		if slices.Sort(found); len(found) > 0 {
			hosts = append(hosts, search.Host{Name: name, Pages: len(slices.Compact(found))})
		}
	}
	slices.SortFunc(hosts, func(a, b search.Host) int { return cmp.Or(b.Pages-a.Pages, strings.Compare(a.Name, b.Name)) })
	return hosts, err
}

// ShownFor returns the page that a search without filters finds for the words of page:
// itself, or a duplicate. It reports false if page is not indexed.
func (x *Index) ShownFor(ctx context.Context, rows Rows, page int64) (shown int64, ok bool, err error) {
	v, err := x.view(ctx, rows)
	if err != nil {
		return 0, false, err
	}
	var best *record
	for _, r := range v.records(v.live) {
		if r.page() == page {
			best = r
		}
	}
	if best == nil {
		return 0, false, nil
	}
	for _, r := range v.records(v.live) {
		if r.content() == best.content() && isPreferred(r, best) {
			best = r
		}
	}
	return best.page(), true, nil
}
