package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/braid/braid/crawler/internal/varint"
	"github.com/braid/braid/crawler/internal/words"
)

// A Change replaces what the index holds for a page.
type Change struct {
	Page     int64     // the store's ID
	Document *Document // nil takes the page out of the index
}

// Build returns the segment that makes changes, of which a page's last one counts. It
// reads nothing, so any number of writers can add segments side by side. Changes to
// the same page must be added in order.
func Build(changes []Change) NewSegment {
	last := make(map[int64]int, len(changes))
	keys := 0
	for i, c := range changes {
		if last[c.Page] = i; c.Document != nil {
			keys += c.Document.keys
		}
	}
	b := builders.Get().(*builder)
	defer builders.Put(b)
	b.keys.reset(keys / 4)
	b.lists, b.order = b.lists[:0], b.order[:0]

	var w segmentWriter
	var documents []*Document
	for i, c := range changes {
		if last[c.Page] != i {
			continue
		}
		d := cmp.Or(c.Document, tombstone)
		r := d.record
		r.setPage(c.Page)
		w.addRecord(&r)
		b.measure(len(documents), d)
		documents = append(documents, d)
	}
	b.fill(documents)
	for _, k := range b.sortedKeys() {
		list := &b.lists[k.id]
		w.add(b.keys.key(k.id), b.postings[list.end-list.bytes:list.end])
	}
	return w.finish()
}

var tombstone = &Document{record: description{flags: tombstoneFlag}.record()}

var builders = sync.Pool{New: func() any { return new(builder) }}

// A builder turns the postings of each document into those of each key. It measures
// the lists first, so that they can all be written in place in one buffer.
type builder struct {
	keys     keyTable
	lists    []pendingList // for each key
	order    []int32       // the key of each posting of each document
	postings []byte
	sorted   []sortKey
	key      []byte
}

type pendingList struct {
	bytes, end int
	latest     int32      // document
	stemmed    stemmerSet // those that have seen the key's word
}

func (b *builder) addKey(key []byte) int {
	id, added := b.keys.add(key)
	if added {
		b.lists = append(b.lists, pendingList{})
	}
	return id
}

// measure makes room for the postings of a document, and adds the stems of its words.
func (b *builder) measure(number int, d *Document) {
	stemmer := d.record.stemmer()
	for in := varint.NewReader(d.postings); in.More(); {
		key, posting := in.String(), in.String()
		id := b.addKey(key)
		b.order = append(b.order, int32(id))
		list := &b.lists[id]
		list.bytes += varintBytes(number-int(list.latest)) + len(posting)
		if list.latest = int32(number); !list.stemmed.has(stemmer) && stemmer != words.NoStemmer {
			list.stemmed |= 1 << stemmer
			b.addStem(key, d)
		}
	}
}

func (b *builder) addStem(key []byte, d *Document) {
	word, f, _ := cutField(key)
	if f != titleField && f != bodyField || words.NaturalLength(word) == 0 {
		return
	}
	spelling := word
	if s, ok := d.spellings[string(word)]; ok {
		spelling = []byte(s)
	}
	if stem := d.record.stemmer().Stem(spelling); stem != string(word) {
		b.key = append(appendStem(b.key[:0], d.record.stemmer(), stem), word...)
		b.addKey(b.key)
	}
}

// fill writes the lists that have been measured.
func (b *builder) fill(documents []*Document) {
	size := 0
	for i := range b.lists {
		list := &b.lists[i]
		list.end, list.latest = size, 0
		size += list.bytes
	}
	b.postings = slices.Grow(b.postings[:0], size)[:size]
	order := b.order
	for number, d := range documents {
		for in := varint.NewReader(d.postings); in.More(); order = order[1:] {
			_, posting := in.String(), in.String()
			list := &b.lists[order[0]]
			list.end += binary.PutUvarint(b.postings[list.end:], uint64(number-int(list.latest)))
			list.end += copy(b.postings[list.end:], posting)
			list.latest = int32(number)
		}
	}
}

// A sortKey has the start of a key at hand, which settles most comparisons.
type sortKey struct {
	start uint64
	id    int
}

func (b *builder) sortedKeys() []sortKey {
	b.sorted = b.sorted[:0]
	for id := range b.keys.len() {
		var start [8]byte
		copy(start[:], b.keys.key(id))
		b.sorted = append(b.sorted, sortKey{binary.BigEndian.Uint64(start[:]), id})
	}
	slices.SortFunc(b.sorted, func(x, y sortKey) int {
		if x.start != y.start {
			return cmp.Compare(x.start, y.start)
		}
		return bytes.Compare(b.keys.key(x.id), b.keys.key(y.id))
	})
	return b.sorted
}

// A segmentWriter encodes a segment, and works out its vocabulary. The zero value has
// an empty one.
type segmentWriter struct {
	summary    summary
	records    []byte
	directory  []byte
	blocks     [][]byte // those that are full
	block      []byte
	lastKey    []byte   // in block
	vocabulary [][]byte // by length
	lastWord   []byte   // in vocabulary
}

func (w *segmentWriter) addRecord(r *record) {
	w.records = append(w.records, r[:]...)
	w.summary.stemmers |= 1 << r.stemmer()
}

// add appends a key, which must be greater than the last.
func (w *segmentWriter) add(key, value []byte) {
	size := varintBytes(len(key)) + len(key) + varintBytes(len(value)) + len(value)
	if len(w.block)+size > blockBytes {
		w.endBlock()
	}
	if len(w.block) == 0 {
		w.directory = varint.AppendString(w.directory, key)
	}
	w.block = varint.AppendString(varint.AppendString(w.block, key), value)
	w.lastKey = append(w.lastKey[:0], key...)

	if word, f, _ := cutField(key); (f == titleField || f == bodyField) && !bytes.Equal(word, w.lastWord) {
		w.addToVocabulary(word)
	}
}

func (w *segmentWriter) addToVocabulary(word []byte) {
	w.lastWord = append(w.lastWord[:0], word...)
	length := words.NaturalLength(word)
	if length == 0 {
		return
	}
	for len(w.vocabulary) <= length {
		w.vocabulary = append(w.vocabulary, nil)
	}
	w.vocabulary[length] = varint.AppendString(w.vocabulary[length], word)
}

func (w *segmentWriter) endBlock() {
	if len(w.block) > 0 {
		w.directory = varint.AppendString(w.directory, w.lastKey)
		w.blocks, w.block = append(w.blocks, bytes.Clone(w.block)), w.block[:0]
	}
}

// finish returns the segment, which has no blocks if it has no records.
func (w *segmentWriter) finish() NewSegment {
	if len(w.records) == 0 {
		return NewSegment{}
	}
	for length, list := range w.vocabulary {
		if len(list) > 0 {
			w.add(append([]byte(vocabularyKeys), byte(length)), list)
		}
	}
	w.endBlock()
	blocks := slices.Insert(w.blocks, 0, append(varint.AppendString(nil, w.records), w.directory...))
	w.summary.version, w.summary.nonce = version, rand.Uint64()
	for _, block := range blocks {
		w.summary.bytes += len(block)
	}
	return NewSegment{Summary: w.summary.encode(), Blocks: blocks}
}
