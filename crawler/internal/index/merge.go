package index

import (
	"bytes"
	"cmp"
	"context"
	"slices"
)

// Each commit adds a segment, and a search looks in all of them. So segments of like
// size are merged, until they are as large as is good to write in one transaction.
const (
	mergeWidth    = 8        // how many segments of a size class are merged at once
	fullSegment   = 3 << 20  // bytes from which a segment has no size class
	maxMergeBytes = 24 << 20 // mergeWidth times that
	maxGarbage    = 0.2      // the share of replaced documents at which Compact rewrites a segment
	readAhead     = 64       // how many blocks of each segment a merge reads at once
)

// Merge replaces some small segments with a larger one, if that is due, and reports
// whether it was. It costs one query if not. Call it after commits until it is not.
func (x *Index) Merge(ctx context.Context, tx Transaction) (merged bool, err error) {
	segments, err := readSummaries(ctx, tx)
	if err != nil {
		return false, err
	}
	chosen := crowdedClass(segments)
	if chosen == nil {
		return false, nil
	}
	v, err := x.viewOf(ctx, tx, segments)
	if err != nil {
		return false, err
	}
	return true, merge(ctx, tx, v, chosen)
}

// Compact is [Index.Merge] for an index that will rest for a while. It also merges
// segments of different sizes, and rewrites those in which many pages have been replaced.
func (x *Index) Compact(ctx context.Context, tx Transaction) (merged bool, err error) {
	if merged, err := x.Merge(ctx, tx); merged || err != nil {
		return merged, err
	}
	v, err := x.view(ctx, tx)
	if err != nil {
		return false, err
	}
	chosen := v.wasteful()
	if chosen == nil {
		chosen = v.smallest()
	}
	if chosen == nil {
		return false, nil
	}
	return true, merge(ctx, tx, v, chosen)
}

// crowdedClass returns the indexes of mergeWidth segments of one size class, if there are any.
func crowdedClass(segments []*segment) []int {
	classes := map[int][]int{}
	for i, s := range segments {
		if s.bytes >= fullSegment {
			continue
		}
		class := 0
		for limit := fullSegment / mergeWidth; s.bytes < limit && class < 2; limit /= mergeWidth {
			class++
		}
		if classes[class] = append(classes[class], i); len(classes[class]) == mergeWidth {
			return classes[class]
		}
	}
	return nil
}

// wasteful returns the indexes of parts with many replaced documents, if there are any.
func (v *view) wasteful() (chosen []int) {
	size := 0
	for i, p := range v.parts {
		garbage := 0
		for document := range p.documents() {
			if !v.current.has(p.base + document) {
				garbage++
			}
		}
		if float64(garbage) > maxGarbage*float64(p.documents()) && (chosen == nil || size+p.bytes <= maxMergeBytes) {
			chosen, size = append(chosen, i), size+p.bytes
		}
	}
	return chosen
}

// smallest returns the indexes of the smallest parts, if there are enough to be worth a
// merge. Together they are a small part of the index, so that neither the end of a crawl
// nor a refresh that changes a page waits for all of it to be written again.
func (v *view) smallest() []int {
	total := 0
	order := make([]int, len(v.parts))
	for i := range order {
		order[i] = i
		total += v.parts[i].bytes
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(v.parts[i].bytes, v.parts[j].bytes) })
	room, n := min(max(total/3, fullSegment/mergeWidth), maxMergeBytes), 0
	for ; n < len(order) && v.parts[order[n]].bytes <= room; n++ {
		room -= v.parts[order[n]].bytes
	}
	if n < 3 {
		return nil
	}
	return slices.Sorted(slices.Values(order[:n]))
}

// merge replaces some parts of a view with one segment that has their current documents.
//
// Segments that others add meanwhile do no harm. Their documents are of later
// generations than any in the view for the same page, and the merged ones keep theirs.
func merge(ctx context.Context, tx Transaction, v *view, chosen []int) error {
	var (
		w       segmentWriter
		sources []*source
		old     []int64
		hidden  = v.replacedOutside(chosen)
		next    = 0
	)
	for _, i := range chosen {
		p := v.parts[i]
		s := &source{part: part{segment: p.segment}, renumbered: make([]int, p.documents())}
		for document := range p.documents() {
			r := *p.record(document)
			// A tombstone is needed for as long as it hides a document.
			if !v.current.has(p.base+document) || r.is(tombstoneFlag) && !hidden[r.page()] {
				s.renumbered[document] = -1
				continue
			}
			r.setGeneration(p.generation(document))
			w.addRecord(&r)
			s.renumbered[document] = next
			next++
		}
		sources, old = append(sources, s), append(old, p.id)
	}
	if err := mergeKeys(ctx, tx, sources, &w); err != nil {
		return err
	}
	return tx.Replace(ctx, old, w.finish())
}

// replacedOutside returns the pages that have a replaced document in other parts than these.
func (v *view) replacedOutside(parts []int) map[int64]bool {
	pages := map[int64]bool{}
	for i, p := range v.parts {
		if slices.Contains(parts, i) {
			continue
		}
		for document := range p.documents() {
			if !v.current.has(p.base + document) {
				pages[p.record(document).page()] = true
			}
		}
	}
	return pages
}

// mergeKeys writes each key of the sources that is still of use, with their lists joined.
func mergeKeys(ctx context.Context, rows Rows, sources []*source, w *segmentWriter) error {
	var (
		due        = slices.Clone(sources) // those whose key has been written
		joined     listWriter
		vocabulary map[string]bool // the words that are left
	)
	for {
		for _, s := range due {
			if err := s.advance(ctx, rows); err != nil {
				return err
			}
		}
		if due = leastKey(due[:0], sources); len(due) == 0 {
			return nil
		}
		switch key := due[0].key; {
		case hasPrefix(key, vocabularyKeys): // the writer makes its own
			return nil
		case hasPrefix(key, stemKeys):
			if vocabulary == nil {
				vocabulary = w.words()
			}
			if vocabulary[string(stemmedWord(key))] {
				w.add(key, nil)
			}
		default:
			for _, s := range due {
				s.copyPostings(&joined)
			}
			if len(joined.documents) > 0 {
				w.addList(key, &joined)
			}
		}
	}
}

// leastKey appends the sources that are at the least key, in their order.
func leastKey(least, sources []*source) []*source {
	for _, s := range sources {
		if s.ended {
			continue
		}
		order := -1
		if len(least) > 0 {
			order = bytes.Compare(s.key, least[0].key)
		}
		if order < 0 {
			least = least[:0]
		}
		if order <= 0 {
			least = append(least, s)
		}
	}
	return least
}

func hasPrefix(key []byte, prefix string) bool { return bytes.HasPrefix(key, []byte(prefix)) }

// A source steps through the keys of a segment that is being merged.
type source struct {
	part             // with a base of 0
	renumbered []int // each document's number in the merged segment, or -1

	key, value []byte
	ended      bool

	block      block
	next       int      // in block
	buffers    [][]byte // the latest blocks that were read
	ahead      [][]byte // those of them that are still to come
	blocksRead int
}

func (s *source) advance(ctx context.Context, rows Rows) error {
	for s.next == s.block.len() {
		if len(s.ahead) == 0 {
			if s.ended = s.blocksRead == len(s.blocks); s.ended {
				return nil
			}
			if err := s.read(ctx, rows); err != nil {
				return err
			}
		}
		s.block, s.next, s.ahead = openBlock(s.ahead[0]), 0, s.ahead[1:]
	}
	s.key, s.value = s.block.entry(s.next)
	s.next++
	return nil
}

func (s *source) read(ctx context.Context, rows Rows) error {
	keys := make([]BlockKey, min(readAhead, len(s.blocks)-s.blocksRead))
	for i := range keys {
		s.blocksRead++
		keys[i] = BlockKey{s.id, s.blocksRead}
	}
	if s.buffers == nil {
		s.buffers = make([][]byte, len(keys))
	}
	s.ahead = s.buffers[:len(keys)]
	return readBlocks(ctx, rows, keys, func(i int, data []byte) bool {
		s.ahead[i] = append(s.ahead[i][:0], data...)
		return true
	})
}

func (s *source) copyPostings(to *listWriter) {
	p := list{&s.part, s.value}.open()
	for i := range p.length {
		if document := s.renumbered[p.document(i)]; document >= 0 {
			to.add(document, p.count(i), p.positions(i))
		}
	}
}
