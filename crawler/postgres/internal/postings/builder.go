package postings

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/search"
)

// A Builder makes a segment. The zero value is empty.
type Builder struct {
	index   map[string]int32 // into words
	words   []wordList
	touched []int32 // the words of the document being added
}

type wordList struct {
	word string
	list []byte

	// In the document being added, for its title and its body:
	places [2][]byte
	last   [2]int
}

// Add indexes a document.
func (b *Builder) Add(document int64, words search.Document) {
	for field, text := range [2]string{words.Title, words.Body} {
		for at := 0; text != ""; at++ {
			var word string
			word, text, _ = strings.Cut(text, " ")
			i := b.find(word)
			w := &b.words[i]
			if len(w.places[0])+len(w.places[1]) == 0 {
				b.touched = append(b.touched, i)
			}
			w.places[field] = binary.AppendUvarint(w.places[field], uint64(at-w.last[field]))
			w.last[field] = at
		}
	}
	for _, i := range b.touched {
		w := &b.words[i]
		w.list = entry{document, w.places[0], w.places[1], words.Lengths}.appendTo(w.list)
		w.places, w.last = [2][]byte{w.places[0][:0], w.places[1][:0]}, [2]int{}
	}
	b.touched = b.touched[:0]
}

// Merge adds what a block of another segment has for the documents in keep.
func (b *Builder) Merge(block []byte, keep map[int64]bool) {
	for word, list := range lists(block) {
		w := &b.words[b.find(string(word))]
		for e := range entries(list) {
			if keep[e.document] {
				w.list = e.appendTo(w.list)
			}
		}
	}
}

func (b *Builder) find(word string) int32 {
	i, ok := b.index[word]
	if !ok {
		if b.index == nil {
			b.index = make(map[string]int32)
		}
		i = int32(len(b.words))
		b.index[word] = i
		b.words = append(b.words, wordList{word: word})
	}
	return i
}

// Blocks returns the segment.
func (b *Builder) Blocks() []Block {
	sorted := make([]*wordList, 0, len(b.words))
	for i := range b.words {
		if len(b.words[i].list) > 0 {
			sorted = append(sorted, &b.words[i])
		}
	}
	slices.SortFunc(sorted, func(x, y *wordList) int { return strings.Compare(x.word, y.word) })

	var blocks []Block
	for _, w := range sorted {
		size := len(w.word) + len(w.list) + 4
		if len(blocks) == 0 || len(blocks[len(blocks)-1].Data)+size > blockBytes {
			blocks = append(blocks, Block{Data: make([]byte, 0, max(size, blockBytes))})
		}
		block := &blocks[len(blocks)-1]
		block.LastWord = append(block.LastWord[:0], w.word...)
		block.Data = appendString(appendString(block.Data, w.word), w.list)
	}
	return blocks
}
