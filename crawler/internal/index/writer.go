package index

import (
	"bytes"
	"math/rand/v2"
	"slices"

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
	lastKey    []byte   // in block
	vocabulary [][]byte // by length
	lastWord   []byte   // in vocabulary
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

// words returns the vocabulary so far.
func (w *segmentWriter) words() map[string]bool {
	words := map[string]bool{}
	for _, list := range w.vocabulary {
		for in := varint.NewReader(string(list)); in.More(); {
			words[in.String()] = true
		}
	}
	return words
}
