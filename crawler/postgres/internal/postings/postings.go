// Package postings encodes an inverted index as blocks that fit database rows,
// and finds terms in them. It does no I/O.
//
// A segment is a run of blocks with ascending words. With n a uvarint:
//
//	block   = { string(word) string(list) }
//	list    = { n(document) string(title places) [title] string(body places) n(body words) }
//	title   = n(name words) n(title words), if there are title places
//	places  = { n(distance from the place before, or from 0) }
//	string  = n(length) bytes
//
// Entries stand alone, so lists are merged by joining them, and a match is
// scored without looking up its document.
package postings

import (
	"encoding/binary"
	"iter"

	"github.com/braid/braid/crawler/search"
)

// blockBytes is the most that a block of several words holds: two fit a page
// of PostgreSQL's.
const blockBytes = 4000

// A Block holds the lists of some consecutive words.
type Block struct {
	LastWord []byte
	Data     []byte
}

// An entry is where one word stands in one document.
type entry struct {
	document    int64
	title, body []byte
	lengths     search.Lengths
}

func (e entry) appendTo(list []byte) []byte {
	list = binary.AppendUvarint(list, uint64(e.document))
	if list = appendString(list, e.title); len(e.title) > 0 {
		list = binary.AppendUvarint(binary.AppendUvarint(list, uint64(e.lengths.Name)), uint64(e.lengths.Title))
	}
	return binary.AppendUvarint(appendString(list, e.body), uint64(e.lengths.Body))
}

func appendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// cutNumber and cutString treat damaged data as ending where the damage is.
func cutNumber(data []byte) (n uint64, rest []byte) {
	n, size := binary.Uvarint(data)
	if size <= 0 {
		return 0, nil
	}
	return n, data[size:]
}

func cutString(data []byte) (s, rest []byte) {
	n, data := cutNumber(data)
	if n > uint64(len(data)) {
		return nil, nil
	}
	return data[:n], data[n:]
}

// lists yields each word of a block with its list.
func lists(block []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(word, list []byte) bool) {
		for len(block) > 0 {
			var word, list []byte
			word, block = cutString(block)
			list, block = cutString(block)
			if !yield(word, list) {
				return
			}
		}
	}
}

func entries(list []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for len(list) > 0 {
			var e entry
			var document, name, title, body uint64
			document, list = cutNumber(list)
			if e.title, list = cutString(list); len(e.title) > 0 {
				name, list = cutNumber(list)
				title, list = cutNumber(list)
			}
			e.body, list = cutString(list)
			body, list = cutNumber(list)
			e.document, e.lengths = int64(document), search.Lengths{Name: int(name), Title: int(title), Body: int(body)}
			if !yield(e) {
				return
			}
		}
	}
}

// countPlaces counts the bytes that end a number.
func countPlaces(places []byte) (n int) {
	for _, b := range places {
		n += int(^b >> 7)
	}
	return n
}
