package index

import (
	"bytes"
	"context"
	"sort"

	"github.com/braid/braid/crawler/internal/varint"
)

// cacheBytes is half of the most that an index keeps of its blocks.
const cacheBytes = 24 << 20

// A reader looks up keys in a view, on behalf of one call.
type reader struct {
	*view
	index *Index
	rows  Rows
}

func (x *Index) newReader(ctx context.Context, rows Rows) (reader, error) {
	v, err := x.view(ctx, rows)
	return reader{v, x, rows}, err
}

// A keyRange is the keys from low up to, but without, high.
type keyRange struct{ low, high string }

func exactly(key string) keyRange { return keyRange{key, key + "\x00"} }

// startingWith needs a prefix that UTF-8 follows, which never has the byte FF.
func startingWith(prefix string) keyRange { return keyRange{prefix, prefix + "\xff"} }

// inFields returns the keys of a word in the fields from first to last.
func inFields(word string, first, last field) keyRange {
	return keyRange{word + "\x00" + string(rune(first)), word + "\x00" + string(rune(last+1))}
}

// A list is a posting list of one segment.
type list struct {
	part *part
	data []byte
}

func (l list) cursor() cursor { return l.part.cursor(l.data) }

// addTo adds the documents of the list to a set of the view's.
func (l list) addTo(documents bitset) {
	for c := l.cursor(); c.next(); {
		documents.add(l.part.base + c.document)
	}
}

// scan shows visit every key of each ranges[i], with its value: range by range, and
// within a range segment by segment. Keys and values may be kept. Whatever is not
// in the cache is read in one call, since that may be a trip to a database server.
func (r reader) scan(ctx context.Context, ranges []keyRange, visit func(i int, key []byte, value list)) error {
	return r.scanParts(ctx, r.parts, ranges, visit)
}

// scanParts is scan for some of the segments.
func (r reader) scanParts(ctx context.Context, parts []part, ranges []keyRange, visit func(i int, key []byte, value list)) error {
	type stop struct {
		keys  int // index in ranges
		part  *part
		block int // index in blocks
	}
	var (
		stops  = make([]stop, 0, len(ranges)*len(parts))
		blocks = make([]wantedBlock, 0, cap(stops))
		wanted = map[cacheKey]int{}
	)
	for i, keys := range ranges {
		for j := range parts {
			p := &parts[j]
			n := sort.Search(len(p.blocks), func(n int) bool { return p.blocks[n].last >= keys.low })
			for ; n < len(p.blocks) && p.blocks[n].first < keys.high; n++ {
				key := cacheKey{p.nonce, n + 1}
				block, ok := wanted[key]
				if !ok {
					block, wanted[key] = len(blocks), len(blocks)
					blocks = append(blocks, wantedBlock{cacheKey: key, segment: p.id})
				}
				stops = append(stops, stop{i, p, block})
			}
		}
	}
	if err := r.load(ctx, blocks); err != nil {
		return err
	}
	for _, s := range stops {
		keys := ranges[s.keys]
		for in := varint.NewReader(blocks[s.block].data); in.More(); {
			key, value := in.String(), in.String()
			if string(key) < keys.low {
				continue
			}
			if string(key) >= keys.high {
				break
			}
			visit(s.keys, key, list{s.part, value})
		}
	}
	return ctx.Err()
}

type cacheKey struct {
	nonce  uint64
	number int
}

type wantedBlock struct {
	cacheKey
	segment int64
	data    []byte
}

// load fills in the data of blocks.
func (r reader) load(ctx context.Context, blocks []wantedBlock) error {
	var missing []*wantedBlock
	var keys []BlockKey
	x := r.index
	x.mu.Lock()
	for i := range blocks {
		b, ok := &blocks[i], false
		if b.data, ok = x.blocks.Get(b.cacheKey); !ok {
			missing, keys = append(missing, b), append(keys, BlockKey{b.segment, b.number})
		}
	}
	x.mu.Unlock()
	return readBlocks(ctx, r.rows, keys, func(i int, data []byte) bool {
		b := missing[i]
		b.data = bytes.Clone(data)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.blocks.Size = cacheBytes
		x.blocks.Put(b.cacheKey, b.data, cap(b.data))
		return true
	})
}
