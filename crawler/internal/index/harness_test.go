package index

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
)

// A testStore keeps the index's rows and its pages in memory.
type testStore struct {
	t        testing.TB
	index    *Index
	lastID   int64
	segments []Segment
	blocks   map[int64][][]byte
	pages    map[int64]Page
}

// newStore returns a store with pages, whose IDs count from 1.
func newStore(t testing.TB, pages ...Page) *testStore {
	s := &testStore{t: t, index: new(Index), blocks: map[int64][][]byte{}, pages: map[int64]Page{}}
	changes := map[int64]*Page{}
	for i := range pages {
		changes[int64(i+1)] = &pages[i]
	}
	s.commit(changes)
	return s
}

// commit replaces pages, and deletes those that are nil. A page without a URL gets
// one that ends in its ID.
func (s *testStore) commit(pages map[int64]*Page) {
	var changes []Change
	for _, id := range slices.Sorted(maps.Keys(pages)) {
		change := Change{Page: id}
		if delete(s.pages, id); pages[id] != nil {
			page := *pages[id]
			if page.URL == "" {
				page.URL = urlOf(id)
			}
			s.pages[id], change.Document = page, Analyze(page)
		}
		changes = append(changes, change)
	}
	s.add(Build(changes))
}

const testSite = "http://example.org/"

func urlOf(id int64) string { return fmt.Sprint(testSite, id) }

func (s *testStore) add(segment NewSegment) {
	if len(segment.Blocks) > 0 {
		s.lastID++
		s.segments, s.blocks[s.lastID] = append(s.segments, Segment{s.lastID, segment.Summary}), segment.Blocks
	}
}

// repeat calls Merge or Compact until it has nothing to do.
func (s *testStore) repeat(step func(context.Context, Transaction) (bool, error)) {
	for merged, steps := true, 0; merged; steps++ {
		var err error
		merged, err = step(s.t.Context(), s)
		require.NoError(s.t, err)
		require.Less(s.t, steps, 1000, "merging comes to an end")
	}
}

func (s *testStore) search(req search.Request) search.Results {
	s.t.Helper()
	results, err := s.index.Search(s.t.Context(), s, req)
	require.NoError(s.t, err, req.Query)
	return results
}

// ask returns the URLs of the hits without testSite, separated by spaces.
func (s *testStore) ask(req search.Request) string {
	s.t.Helper()
	var urls []string
	for _, hit := range s.search(req).Hits {
		urls = append(urls, strings.TrimPrefix(hit.URL, testSite))
	}
	return strings.Join(urls, " ")
}

func (s *testStore) find(query string) string {
	s.t.Helper()
	return s.ask(search.Request{Query: query})
}

func (s *testStore) Segments(context.Context) ([]Segment, error) { return s.segments, nil }

// Blocks takes every liberty that its contract gives.
func (s *testStore) Blocks(_ context.Context, keys []BlockKey, visit func(int, []byte)) error {
	for i, key := range slices.Backward(keys) {
		if blocks := s.blocks[key.Segment]; key.Number < len(blocks) {
			data := bytes.Clone(blocks[key.Number])
			visit(i, data)
			clear(data)
		}
	}
	return nil
}

func (s *testStore) Excerpts(_ context.Context, wanted []Excerpt, visit func(int, StoredPage)) error {
	for i, e := range slices.Backward(wanted) {
		if page, ok := s.pages[e.Page]; ok {
			text := []byte(page.Text[min(e.Start, len(page.Text)):min(e.End, len(page.Text))])
			visit(i, StoredPage{page.URL, page.Title, page.Outline, text})
			clear(text)
		}
	}
	return nil
}

func (s *testStore) Replace(_ context.Context, old []int64, merged NewSegment) error {
	s.segments = slices.DeleteFunc(slices.Clone(s.segments), func(segment Segment) bool { return slices.Contains(old, segment.ID) })
	for _, id := range old {
		delete(s.blocks, id)
	}
	s.add(merged)
	return nil
}

func inLanguage(tag string) []byte { return search.Outline{Language: tag}.Pack() }
