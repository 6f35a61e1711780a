// Package segments reads the posting lists of an FTS5 table from its shadow
// tables. FTS5 writes and merges them, but its own queries take several times
// as long for each matching row, and gather all of a prefix's matches in memory.
//
// The layout is part of SQLite's stable file format: see "FTS5 Data Structures"
// at sqlite.org/fts5.html, and fts5_index.c for tombstones. The table must have
// contentless_delete=1 and the default detail.
package segments

import (
	"cmp"
	"errors"
	"slices"
)

// errCorrupt reports a record that FTS5 cannot have written.
var errCorrupt = errors.New("the search index is damaged")

// IDs of records in the data table.
const (
	structureID    = 10
	segmentShift   = 37      // a leaf's is its segment's ID shifted so, plus its number
	tombstoneShelf = 1 << 16 // tombstone pages are numbered as the leaves of segment ID + this
)

// A Query runs SQL whose result is one blob a row, and calls row with each until
// that returns false. The blob is valid only during the call.
type Query func(sql string, row func(blob []byte) bool, args ...any) error

// An Index is a table as of one transaction, in which it must be opened and used.
type Index struct {
	query     Query
	leavesSQL string
	segments  []segment // oldest first, so that rows mostly ascend
}

// A segment is a sorted run of words, each with its rows. FTS5 merges segments a
// word at a time, so a word of a row is in just one of them.
type segment struct {
	id, firstLeaf, lastLeaf int64
	tombstonePages          int64
	deleted                 tombstones
}

// Open reads the list of the table's segments.
func Open(query Query, table string) (*Index, error) {
	// The idx table gives the leaf on which a word would begin. Its words, like
	// those in leaves, start with the 0 that marks the main index.
	x := &Index{query: query, leavesSQL: `
		SELECT block FROM ` + table + `_data WHERE id <= ?1 + ?3 AND id >= ?1 + max(?2, coalesce(
			(SELECT pgno >> 1 FROM ` + table + `_idx WHERE segid = ?4 AND term <= ?5 ORDER BY term DESC LIMIT 1), 0))
		ORDER BY id`}
	records := `SELECT block FROM ` + table + `_data WHERE id >= ?1 AND id < ?1 + ?2 ORDER BY id`
	sound := false
	err := query(records, func(record []byte) bool {
		x.segments, sound = parseStructure(record)
		return false
	}, structureID, 1)
	for i := 0; i < len(x.segments) && err == nil && sound; i++ {
		if s := &x.segments[i]; s.tombstonePages > 0 {
			err = query(records, s.deleted.add, (s.id+tombstoneShelf)<<segmentShift, s.tombstonePages)
			sound = int64(len(s.deleted)) == s.tombstonePages
		}
	}
	if err != nil || !sound {
		return nil, cmp.Or(err, errCorrupt)
	}
	return x, nil
}

func parseStructure(record []byte) (segments []segment, sound bool) {
	d := decoder{data: record}
	d.bytes(4) // the version of the table's settings
	if string(d.bytes(4)) != "\xff\x00\x00\x01" {
		return nil, false
	}
	levels := d.varint()
	d.skip(2) // counts of segments and of writes
	for ; levels > 0 && !d.failed; levels-- {
		d.skip(1) // how many are being merged
		var level []segment
		for n := d.varint(); n > 0 && !d.failed; n-- {
			s := segment{id: d.varint(), firstLeaf: d.varint(), lastLeaf: d.varint()}
			d.skip(2) // the range of commits that it holds
			s.tombstonePages = d.varint()
			d.skip(2)            // counts of tombstones and of rows
			if s.firstLeaf > 0 { // a merge has not used it up
				level = append(level, s)
			}
		}
		segments = slices.Concat(level, segments)
	}
	return segments, !d.failed
}

// Scan calls visit for each row that has word, in no certain order. With prefix
// set it does so for every word that starts so. The places are valid only
// during the call, and visit must not use the index.
func (x *Index) Scan(word string, prefix bool, visit func(row int64, places Places)) error {
	key := []byte("0" + word)
	for _, s := range x.segments {
		scan := leafScan{key: key, prefix: prefix, deleted: s.deleted, visit: visit}
		if err := x.query(x.leavesSQL, scan.read, s.id<<segmentShift, s.firstLeaf, s.lastLeaf, s.id, key); err != nil {
			return err
		}
		if scan.failed || scan.missing > 0 {
			return errCorrupt
		}
	}
	return nil
}
