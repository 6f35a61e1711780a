package index

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/braid/braid/crawler/search"
)

// A view is the index as of one moment. It numbers the documents of all segments in one
// sequence, and knows which of them count. Searches share it, and do not change it.
type view struct {
	parts     []part
	documents int
	current   bitset // the latest document of each page
	live      bitset // those of them that are not tombstones
	pages     int    // in live
	suspects  bitset // the live ones that have a duplicate, and a few others
	meanBody  float64
	stemmers  stemmerSet

	hosts atomic.Pointer[[]search.Host] // once they have been asked for
}

// A part is a segment in a view.
type part struct {
	*segment
	base int // the view's number for its first document
}

// view returns the index as rows has it.
func (x *Index) view(ctx context.Context, rows Rows) (*view, error) {
	segments, err := readSummaries(ctx, rows)
	if err != nil {
		return nil, err
	}
	return x.viewOf(ctx, rows, segments)
}

// readSummaries returns segments that still lack what block 0 says.
func readSummaries(ctx context.Context, rows Rows) ([]*segment, error) {
	stored, err := rows.Segments(ctx)
	if err != nil {
		return nil, err
	}
	segments := make([]*segment, len(stored))
	for i, s := range stored {
		segments[i] = &segment{id: s.ID}
		if segments[i].summary, err = decodeSummary(s.Summary); err != nil {
			return nil, err
		}
	}
	return segments, nil
}

// viewOf returns the view of segments from readSummaries. It reads only those that
// the latest view lacks.
func (x *Index) viewOf(ctx context.Context, rows Rows, segments []*segment) (*view, error) {
	latest := cmp.Or(x.latest.Load(), new(view))
	var unread []*segment
	var keys []BlockKey
	for i, s := range segments {
		at, found := slices.BinarySearchFunc(latest.parts, s.id, func(p part, id int64) int { return cmp.Compare(p.id, id) })
		if found && latest.parts[at].nonce == s.nonce {
			segments[i] = latest.parts[at].segment
		} else {
			unread, keys = append(unread, s), append(keys, BlockKey{s.id, 0})
		}
	}
	if len(unread) == 0 && len(segments) == len(latest.parts) {
		return latest, nil
	}
	err := readBlocks(ctx, rows, keys, func(i int, data []byte) bool { return unread[i].decodeFirstBlock(data) })
	if err != nil {
		return nil, err
	}
	v := newView(segments)
	x.latest.Store(v)
	return v, nil
}

// readBlocks is [Rows.Blocks] for blocks that must exist, and that visit must accept.
func readBlocks(ctx context.Context, rows Rows, keys []BlockKey, visit func(i int, data []byte) (ok bool)) error {
	if len(keys) == 0 {
		return nil
	}
	missing := len(keys)
	err := rows.Blocks(ctx, keys, func(i int, data []byte) {
		if visit(i, data) {
			missing--
		}
	})
	if err == nil && missing != 0 {
		return errDamaged
	}
	return err
}

func newView(segments []*segment) *view {
	v := new(view)
	for _, s := range segments {
		v.parts = append(v.parts, part{s, v.documents})
		v.documents += s.documents()
		v.stemmers |= s.stemmers
	}
	v.current, v.live = newBitset(v.documents), newBitset(v.documents)
	v.findCurrent()
	bodyWords := 0.0
	for document, r := range v.records(v.current) {
		if !r.is(tombstoneFlag) {
			v.live.add(document)
			v.pages++
			bodyWords += float64(r.bodyWords())
		}
	}
	v.findSuspects()
	v.meanBody = max(bodyWords/float64(max(v.pages, 1)), 1)
	return v
}

// findCurrent compares the generations of only those pages that have several documents.
func (v *view) findCurrent() {
	type latest struct {
		document   int
		generation int64
	}
	contested := map[int64]latest{}
	var seen pageSet
	for _, p := range v.parts {
		for i := range p.documents() {
			if page := p.record(i).page(); !seen.add(page) {
				contested[page] = latest{document: -1}
			}
		}
	}
	for _, p := range v.parts {
		for i := range p.documents() {
			page := p.record(i).page()
			rival, isContested := contested[page]
			if isContested && rival.document >= 0 {
				if rival.generation > p.generation(i) {
					continue
				}
				v.current.remove(rival.document)
			}
			if v.current.add(p.base + i); isContested {
				contested[page] = latest{p.base + i, p.generation(i)}
			}
		}
	}
}

// A pageSet is a set of page IDs, which stores give out close together. The zero
// value is empty.
type pageSet struct {
	runs    map[int64]bitset
	lastKey int64
	last    bitset
}

// add reports whether page is new.
func (s *pageSet) add(page int64) bool {
	const runBits = 12
	if key := page >> runBits; s.last == nil || key != s.lastKey {
		if s.runs == nil {
			s.runs = map[int64]bitset{}
		}
		if s.lastKey, s.last = key, s.runs[key]; s.last == nil {
			s.last = newBitset(1 << runBits)
			s.runs[key] = s.last
		}
	}
	i := int(page & (1<<runBits - 1))
	isNew := !s.last.has(i)
	s.last.add(i)
	return isNew
}

// records yields some documents in ascending order, with their records.
func (v *view) records(documents bitset) iter.Seq2[int, *record] {
	return func(yield func(int, *record) bool) {
		parts := v.parts
		for document := range documents.all() {
			for len(parts) > 1 && document >= parts[1].base {
				parts = parts[1:]
			}
			if !yield(document, parts[0].record(document-parts[0].base)) {
				return
			}
		}
	}
}

// partOf returns the part that has a document.
func (v *view) partOf(document int) *part {
	return &v.parts[sort.Search(len(v.parts), func(i int) bool { return v.parts[i].base > document })-1]
}

func (v *view) record(document int) *record {
	p := v.partOf(document)
	return p.record(document - p.base)
}
