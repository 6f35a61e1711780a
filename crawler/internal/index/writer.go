package index

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/varint"
	"github.com/braid/braid/crawler/internal/words"
)

// A segmentWriter encodes a segment, and works out its vocabulary. The zero value has
// an empty one.
type segmentWriter struct {
	summary    summary
	records    []byte
	directory  []byte
	blocks     [][]byte // those that are full
	block      block
	value      []byte
	lastKey    []byte // in block
	vocabulary map[wordLength][]byte
	lastWord   []byte // in vocabulary
}

func (w *segmentWriter) addRecord(r *record) {
	w.records = append(w.records, r[:]...)
	w.summary.stemmers |= 1 << r.stemmer()
}

// addList is add for the postings in list, which it flushes. All records must have been added.
func (w *segmentWriter) addList(key []byte, list *listWriter) {
	w.value = list.flush(w.value[:0], len(w.records)/recordBytes)
	w.add(key, w.value)
}

// add appends a key, which must be greater than the last.
func (w *segmentWriter) add(key, value []byte) {
	if !w.block.fits(key, value) {
		w.endBlock()
	}
	if w.block.len() == 0 {
		w.directory = varint.AppendString(w.directory, key)
	}
	w.block.add(key, value)
	w.lastKey = append(w.lastKey[:0], key...)

	if word, f, _ := cutField(key); (f == titleField || f == bodyField) && !bytes.Equal(word, w.lastWord) {
		w.addToVocabulary(word)
	}
}

func (w *segmentWriter) addToVocabulary(word []byte) {
	w.lastWord = append(w.lastWord[:0], word...)
	if w.vocabulary == nil {
		w.vocabulary = map[wordLength][]byte{}
	}
	if length := (wordLength{byte(words.NaturalLength(word)), byte(len(word))}); length.characters > 0 && len(word) <= math.MaxUint8 {
		w.vocabulary[length] = append(w.vocabulary[length], word...)
	}
}

func (w *segmentWriter) endBlock() {
	if w.block.len() > 0 {
		w.directory = varint.AppendString(w.directory, w.lastKey)
		w.blocks = append(w.blocks, w.block.flush())
	}
}

// finish returns the segment, which has no blocks if it has no records.
func (w *segmentWriter) finish() NewSegment {
	if len(w.records) == 0 {
		return NewSegment{}
	}
	for _, length := range slices.SortedFunc(maps.Keys(w.vocabulary), func(a, b wordLength) int { return strings.Compare(a.key(), b.key()) }) {
		w.add([]byte(length.key()), w.vocabulary[length])
	}
	w.endBlock()
	blocks := slices.Insert(w.blocks, 0, append(varint.AppendString(nil, w.records), w.directory...))
	w.summary.version, w.summary.nonce = version, rand.Uint64()
	for _, block := range blocks {
		w.summary.bytes += len(block)
	}
	return NewSegment{Summary: w.summary.encode(), Blocks: blocks}
}

// words returns the vocabulary so far.
func (w *segmentWriter) words() map[string]bool {
	words := map[string]bool{}
	for length, list := range w.vocabulary {
		for word := range slices.Chunk(list, int(length.bytes)) {
			words[string(word)] = true
		}
	}
	return words
}
