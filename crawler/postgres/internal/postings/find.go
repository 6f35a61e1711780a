package postings

import (
	"bytes"
	"slices"

	"github.com/braid/braid/crawler/search"
)

// A Source shows visit every block, of every segment, that may hold a word from
// low to high inclusive. A block need only last until visit returns.
type Source func(low, high []byte, visit func(block []byte)) error

// Occurrences is how a term occurs in a document.
type Occurrences struct {
	InBody  int
	InTitle bool
	TitleAt int // of the first, if InTitle
}

func (o *Occurrences) add(title []int, inBody int) {
	o.InBody += inBody
	if len(title) > 0 && (!o.InTitle || title[0] < o.TitleAt) {
		o.InTitle, o.TitleAt = true, title[0]
	}
}

// Find returns the documents that have a term.
func Find(source Source, term search.Term) (map[int64]Occurrences, error) {
	// Each word but the last narrows down the places at which the next must stand.
	var expected map[int64]places
	last := len(term.Words) - 1
	for _, word := range term.Words[:last] {
		next := make(map[int64]places, len(expected))
		err := scan(source, word, false, expected, func(document int64, p places) {
			next[document] = places{successors(p.title), successors(p.body)}
		})
		if err != nil || len(next) == 0 {
			return nil, err
		}
		expected = next
	}
	found := make(map[int64]Occurrences, len(expected))
	err := scan(source, term.Words[last], term.Prefix, expected, func(document int64, p places) {
		for i := range p.title {
			p.title[i] -= last
		}
		o := found[document]
		o.add(p.title, len(p.body))
		found[document] = o
	})
	return found, err
}

// places are word numbers, ascending.
type places struct{ title, body []int }

// scan shows visit where a word stands in each document, but only at the
// expected places unless expected is nil. With a prefix, a document comes once
// for each word that has it. visit may change the places but not keep them.
func scan(source Source, word string, prefix bool, expected map[int64]places, visit func(int64, places)) error {
	low, high := []byte(word), []byte(word)
	if prefix {
		high = append(high, 0xFF) // no UTF-8 text has this byte
	}
	var p places
	return source(low, high, func(block []byte) {
		for word, list := range lists(block) {
			if bytes.Compare(word, low) < 0 {
				continue
			}
			if bytes.Compare(word, high) > 0 {
				return
			}
			for e := range entries(list) {
				allowed, ok := expected[e.document]
				if expected != nil && !ok {
					continue
				}
				p.title, p.body = appendPlaces(p.title[:0], e.title), appendPlaces(p.body[:0], e.body)
				if expected != nil {
					p.title, p.body = intersect(p.title, allowed.title), intersect(p.body, allowed.body)
				}
				if len(p.title)+len(p.body) > 0 {
					visit(e.document, p)
				}
			}
		}
	})
}

// intersect leaves in a the places that b has too.
func intersect(a, b []int) []int {
	return slices.DeleteFunc(a, func(at int) bool {
		_, found := slices.BinarySearch(b, at)
		return !found
	})
}

func successors(places []int) []int {
	next := make([]int, len(places))
	for i, at := range places {
		next[i] = at + 1
	}
	return next
}
