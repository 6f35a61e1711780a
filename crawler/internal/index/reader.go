package index

import (
	"bytes"
	"context"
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

// scan shows visit every key of each ranges[i], with its value: range by range, and
// within a range segment by segment. Keys and values may be kept. Whatever is not
// in the cache is read in one call, since that may be a trip to a database server.
func (r reader) scan(ctx context.Context, ranges []keyRange, visit func(i int, key []byte, value list)) error {
	return r.scanParts(ctx, r.parts, ranges, visit)
}

// scanParts is scan for some of the segments.
func (r reader) scanParts(ctx context.Context, parts []part, ranges []keyRange, visit func(i int, key []byte, value list)) error {
	stops := make([]stop, 0, len(ranges)*len(parts))
	for i, keys := range ranges {
		for j := range parts {
			for number, end := parts[j].blocksFor(keys); number < end; number++ {
				stops = append(stops, stop{keys: i, part: &parts[j], number: number})
			}
		}
	}
	if err := r.load(ctx, stops); err != nil {
		return err
	}
	for _, s := range stops {
		keys, b := ranges[s.keys], openBlock(s.block)
		for i := b.search(keys.low); i < b.len(); i++ {
			key, value := b.entry(i)
			if string(key) >= keys.high || string(key) < keys.low { // the latter only by damage
				break
			}
			visit(s.keys, key, list{s.part, value})
		}
	}
	return ctx.Err()
}

// A stop is a block in which a scan looks for one of its ranges.
type stop struct {
	keys   int // the index of the range
	part   *part
	number int
	block  []byte
}

type cacheKey struct {
	nonce  uint64
	number int
}

func (s *stop) cacheKey() cacheKey { return cacheKey{s.part.nonce, s.number} }

// load fills in the blocks of stops.
func (r reader) load(ctx context.Context, stops []stop) error {
	var keys []BlockKey
	waiting := map[BlockKey][]*stop{}
	x := r.index
	x.mu.Lock()
	x.blocks.Size = cacheBytes
	for i := range stops {
		s := &stops[i]
		var cached bool
		if s.block, cached = x.blocks.Get(s.cacheKey()); cached {
			continue
		}
		key := BlockKey{s.part.id, s.number}
		if waiting[key] = append(waiting[key], s); len(waiting[key]) == 1 {
			keys = append(keys, key)
		}
	}
	x.mu.Unlock()
	return readBlocks(ctx, r.rows, keys, func(i int, data []byte) bool {
		block := bytes.Clone(data)
		for _, s := range waiting[keys[i]] {
			s.block = block
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		x.blocks.Put(waiting[keys[i]][0].cacheKey(), block, cap(block))
		return true
	})
}
