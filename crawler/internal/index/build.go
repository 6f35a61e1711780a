package index

import (
	"cmp"
	"slices"
	"strings"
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
	b.keys.reset(keys / 3)
	b.chains, b.postings, b.uses = b.chains[:0], b.postings[:0], b.uses[:0]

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
		b.add(len(documents), d)
		documents = append(documents, d)
	}
	// A commit waits for Build, so the stems are found beside the rest. Their keys come last.
	var stems []string
	var stemming sync.WaitGroup
	stemming.Go(func() { stems = stemKeysOf(b.uses) })
	for _, k := range b.sortedKeys() {
		for i := b.chains[k.number].first; i != noPosting; i = b.postings[i].next {
			p := b.postings[i]
			in := varint.NewReader(documents[p.document].postings[p.offset:])
			b.list.add(int(p.document), in.Int(), in.String())
		}
		w.addList(readOnlyBytes(b.keys.keys[k.number]), &b.list)
	}
	stemming.Wait()
	for _, key := range stems {
		w.add(readOnlyBytes(key), nil)
	}
	clear(b.uses)
	return w.finish()
}

var tombstone = &Document{record: description{flags: tombstoneFlag}.record()}

var builders = sync.Pool{New: func() any { return new(builder) }}

// A builder turns the postings of each document into those of each key.
type builder struct {
	keys     keySet
	chains   []chain // for each key
	postings []chainedPosting
	sorted   []sortKey
	list     listWriter
	uses     []firstUse
}

// A chain is the postings of a key, as a linked list.
type chain struct {
	first, last int32
	stemmers    stemmerSet // those of its documents
}

// A chainedPosting says where a Document has a posting.
type chainedPosting struct{ document, offset, next int32 }

const noPosting = -1

// add takes in the postings of a document.
func (b *builder) add(number int, d *Document) {
	stemmer := d.record.stemmer()
	for in := varint.NewReader(d.postings); in.More(); {
		key, posting := in.String(), int32(len(b.postings))
		b.postings = append(b.postings, chainedPosting{int32(number), int32(in.Offset()), noPosting})
		_, _ = in.Int(), in.String()

		i, added := b.keys.add(key)
		if added {
			b.chains = append(b.chains, chain{first: posting})
		} else {
			b.postings[b.chains[i].last].next = posting
		}
		c := &b.chains[i]
		if c.last = posting; !c.stemmers.has(stemmer) && stemmer != words.NoStemmer {
			c.stemmers |= 1 << stemmer
			b.uses = append(b.uses, firstUse{key, d})
		}
	}
}

// A firstUse is a key with the first document of some language that has it.
type firstUse struct {
	key      []byte
	document *Document
}

// stemKeysOf returns the stemKeys for the words among uses, in order.
func stemKeysOf(uses []firstUse) (keys []string) {
	var key []byte
	for _, use := range uses {
		word, f, _ := cutField(use.key)
		if f != titleField && f != bodyField || words.NaturalLength(word) == 0 {
			continue
		}
		spelling, stemmer := word, use.document.record.stemmer()
		if s, ok := use.document.spellings[string(word)]; ok {
			spelling = readOnlyBytes(s)
		}
		if stem := stemmer.Stem(spelling); stem != string(word) {
			key = append(appendStem(key[:0], stemmer, stem), word...)
			keys = append(keys, string(key))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// A sortKey has the start of a key at hand, which settles most comparisons.
type sortKey struct {
	start  uint64
	number int
}

func (b *builder) sortedKeys() []sortKey {
	b.sorted = b.sorted[:0]
	for number, key := range b.keys.keys {
		b.sorted = append(b.sorted, sortKey{startOf(readOnlyBytes(key)), number})
	}
	slices.SortFunc(b.sorted, func(x, y sortKey) int {
		if x.start != y.start {
			return cmp.Compare(x.start, y.start)
		}
		return strings.Compare(b.keys.keys[x.number], b.keys.keys[y.number])
	})
	return b.sorted
}
