package postings

import (
	"bytes"
	"encoding/binary"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/search"
)

// A Source shows visit every block, of every segment, that may hold a word from
// low to high inclusive. A block need only last until visit returns.
type Source func(low, high []byte, visit func(block []byte)) error

// A Match is how a term occurs in a document.
type Match struct {
	ranking.Posting
	Lengths search.Lengths // Name and Title only if the term is in the title
}

// Find returns the documents that have a term.
func Find(source Source, term search.Term) (*Table[Match], error) {
	// Each word but the last narrows down the places at which the term may start.
	var starts *Table[entry]
	last := len(term.Words) - 1
	for i, word := range term.Words[:last] {
		next := new(Table[entry])
		err := scan(source, word, false, starts, i, func(e entry) {
			e.title, e.body = bytes.Clone(e.title), bytes.Clone(e.body)
			kept, _ := next.add(e.document)
			*kept = e
		})
		if err != nil {
			return nil, err
		}
		if starts = next; starts.Len() == 0 {
			return new(Table[Match]), nil
		}
	}
	found := new(Table[Match])
	err := scan(source, term.Words[last], term.Prefix, starts, last, func(e entry) {
		m, known := found.add(e.document)
		if !known {
			m.Document, m.TitleAt, m.Lengths.Body = e.document, -1, e.lengths.Body
		}
		p := ranking.Posting{InBody: int32(countPlaces(e.body)), TitleAt: -1}
		if at, _ := cutNumber(e.title); len(e.title) > 0 {
			p.TitleAt, m.Lengths = int32(at), e.lengths
		}
		m.Add(p)
	})
	return found, err
}

// scan shows visit the entries of a word. With a prefix, a document comes once
// for each word that has it. Unless starts is nil, an entry has those of its
// document's starts that the word follows at the distance, in place of the word's
// own places. visit must not keep the places.
func scan(source Source, word string, prefix bool, starts *Table[entry], distance int, visit func(entry)) error {
	low, high := []byte(word), []byte(word)
	if prefix {
		high = append(high, 0xFF) // no UTF-8 text has this byte
	}
	var title, body []byte
	return source(low, high, func(block []byte) {
		for word, list := range lists(block) {
			if bytes.Compare(word, low) < 0 {
				continue
			}
			if bytes.Compare(word, high) > 0 {
				return
			}
			for e := range entries(list) {
				if starts != nil {
					before := starts.Get(e.document)
					if before == nil {
						continue
					}
					title = appendFollowed(title[:0], before.title, e.title, distance)
					body = appendFollowed(body[:0], before.body, e.body, distance)
					e.title, e.body = title, body
				}
				if len(e.title)+len(e.body) > 0 {
					visit(e)
				}
			}
		}
	})
}

// appendFollowed appends those of the starts that have one of the places at the
// distance after them.
func appendFollowed(dst, starts, places []byte, distance int) []byte {
	var step uint64
	for start, place, kept := 0, 0, 0; len(starts) > 0; {
		step, starts = cutNumber(starts)
		start += int(step)
		for place < start+distance {
			if len(places) == 0 {
				return dst
			}
			step, places = cutNumber(places)
			place += int(step)
		}
		if place == start+distance {
			dst, kept = binary.AppendUvarint(dst, uint64(start-kept)), start
		}
	}
	return dst
}
