package index

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
)

func (s *testStore) bytes() (n int) {
	for _, blocks := range s.blocks {
		n += len(slices.Concat(blocks...))
	}
	return n
}

func TestMergingKeepsSegmentsFew(t *testing.T) {
	s := newStore(t)
	for id := range int64(500) {
		s.commit(map[int64]*Page{id: {Text: fmt.Sprint("page ", id)}})
		s.repeat(s.index.Merge)
		require.Less(t, len(s.segments), 2*mergeWidth)
	}
	assert.Equal(t, 500, s.search(search.Request{Query: "page"}).Total)
}

func TestCompactingMergesLargeSegmentsButNotForASmallOne(t *testing.T) {
	s := newStore(t)
	for id := range int64(mergeWidth) {
		s.commit(map[int64]*Page{id: {Text: strings.Repeat("a ", fullSegment/mergeWidth)}})
	}
	s.repeat(s.index.Compact)
	require.Len(t, s.segments, 1)

	large := s.segments[0]
	for id := range int64(mergeWidth - 1) {
		s.commit(map[int64]*Page{mergeWidth + id: {Text: "b"}})
	}
	s.repeat(s.index.Compact)
	require.Len(t, s.segments, 2)
	assert.Equal(t, large, s.segments[0])
}

func TestCompactingLeavesNothingOfReplacedPages(t *testing.T) {
	last := Page{Text: "running"}
	s := newStore(t, Page{Text: "jumping hopping skipping"}, *linksTo(1, "walking"))
	s.commit(map[int64]*Page{1: &last, 2: nil})
	s.repeat(s.index.Compact)
	assert.LessOrEqual(t, s.bytes(), newStore(t, last).bytes()+recordBytes)

	s.commit(map[int64]*Page{1: nil})
	s.repeat(s.index.Compact)
	assert.Empty(t, s.find("running"))
}

func TestAnIndexNoticesThatItsStoreWasMadeAnew(t *testing.T) {
	before, after := newStore(t, Page{Text: "before"}), newStore(t, Page{Text: "after"})
	require.Equal(t, "1", before.find("before"))
	after.index = before.index
	assert.Empty(t, after.find("before"))
	assert.Equal(t, "1", after.find("after"))
}

func TestSegmentsOfAnotherVersionAreRefused(t *testing.T) {
	s := newStore(t, Page{Text: "word"})
	require.False(t, Outdated(s.segments))
	s.segments[0].Summary[0]++
	assert.True(t, Outdated(s.segments))
	_, err := s.index.Search(t.Context(), s, search.Request{Query: "word"})
	assert.ErrorIs(t, err, ErrVersion)
}

func TestAMissingBlockIsAnError(t *testing.T) {
	s := newStore(t, Page{Text: "word"})
	s.blocks[1] = s.blocks[1][:1]
	_, err := s.index.Search(t.Context(), s, search.Request{Query: "word"})
	assert.ErrorIs(t, err, errDamaged)
}

// intactSegment returns a store with one segment of two blocks.
func intactSegment(t testing.TB) *testStore {
	a, pages := author{rand.New(rand.NewPCG(1, 0))}, map[int64]*Page{}
	for id := range int64(4) {
		pages[id] = a.page(id, nil)
	}
	s := newStore(t)
	s.commit(pages)
	require.Len(t, s.blocks[1], 2)
	return s
}

// useDamaged searches and merges a segment. That may give wrong answers or an error that
// says so, but no panic and no endless loop.
func useDamaged(t *testing.T, pages map[int64]Page, segment NewSegment, seed uint64) {
	s, a := newStore(t), author{rand.New(rand.NewPCG(seed, 0))}
	s.pages = pages
	s.add(segment)
	for range 2 {
		_, err := s.index.Search(t.Context(), s, a.request())
		if err == nil {
			_, err = s.index.Search(t.Context(), s, search.Request{Query: "qeueu the"})
		}
		if err == nil {
			_, err = s.index.Hosts(t.Context(), s)
		}
		if v := s.index.latest.Load(); err == nil && v != nil && len(v.parts) > 0 {
			err = merge(t.Context(), s, v, []int{0})
		}
		require.Contains(t, []error{nil, errDamaged, ErrVersion}, err)
	}
}

func TestDamageToAnyByteIsSurvived(t *testing.T) {
	intact, random := intactSegment(t), rand.New(rand.NewPCG(2, 0))
	for number, block := range intact.blocks[1] {
		for at := range block {
			blocks := slices.Clone(intact.blocks[1])
			blocks[number] = slices.Clone(block)
			blocks[number][at] = []byte{0, 0x7F, 0xFF, block[at] + 1, block[at] - 1}[random.IntN(5)]
			useDamaged(t, intact.pages, NewSegment{intact.segments[0].Summary, blocks}, random.Uint64())
		}
	}
}

func FuzzDamagedSegment(f *testing.F) {
	intact := intactSegment(f)
	f.Add(intact.segments[0].Summary, intact.blocks[1][0], intact.blocks[1][1], uint64(0))
	f.Fuzz(func(t *testing.T, summary, first, second []byte, seed uint64) {
		useDamaged(t, intact.pages, NewSegment{summary, [][]byte{first, second}}, seed)
	})
}
