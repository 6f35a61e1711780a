// Package postings encodes an inverted index as blocks that fit database rows,
// and finds terms in them. It does no I/O.
//
// A segment is a run of blocks with ascending words. With n a uvarint:
//
//	block   = { string(word) string(list) }
//	list    = { n(document) string(title places) string(body places) }
//	places  = { n(distance from the place before, or from 0) }
//	string  = n(length) bytes
//
// Entries stand alone, so lists are merged by joining them.
package postings

import (
	"encoding/binary"
	"iter"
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
}

func (e entry) appendTo(list []byte) []byte {
	list = binary.AppendUvarint(list, uint64(e.document))
	return appendString(appendString(list, e.title), e.body)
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
			var document uint64
			document, list = cutNumber(list)
			e.document = int64(document)
			e.title, list = cutString(list)
			e.body, list = cutString(list)
			if !yield(e) {
				return
			}
		}
	}
}

// appendPlaces decodes places onto dst.
func appendPlaces(dst []int, places []byte) []int {
	for at := 0; len(places) > 0; {
		var distance uint64
		distance, places = cutNumber(places)
		at += int(distance)
		dst = append(dst, at)
	}
	return dst
}
