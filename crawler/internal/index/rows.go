package index

import "context"

// A Segment is a row of the store's table of segments.
type Segment struct {
	// ID is given by the store when it adds the segment. It is positive, and greater
	// than that of every segment committed before, even if that has been removed.
	ID      int64
	Summary []byte // a few dozen bytes
}

// A NewSegment is what a store adds: a [Segment], and a row for each of its blocks.
// Blocks are numbered from 0. There are fewer than 1<<24, and most have a few kilobytes.
type NewSegment struct {
	Summary []byte
	Blocks  [][]byte
}

// A BlockKey names a row of the store's table of blocks.
type BlockKey struct {
	Segment int64
	Number  int
}

// An Excerpt asks for a page with the bytes [Start, End) of its text. Either end may
// be inside a character, or past the end of the text.
type Excerpt struct {
	Page       int64
	Start, End int
}

// A StoredPage answers an [Excerpt].
type StoredPage struct {
	URL, Title    string
	Outline, Text []byte // need last only until the visit returns
}

// Rows reads the index's two tables. Rows never change: they are only added and
// removed. The index calls it from one goroutine, and never from inside a visit.
type Rows interface {
	// Segments returns every segment, in order of ID.
	Segments(ctx context.Context) ([]Segment, error)

	// Blocks shows visit the block for each keys[i] that exists, in any order. The
	// data need last only until visit returns.
	Blocks(ctx context.Context, keys []BlockKey, visit func(i int, data []byte)) error
}

// A Snapshot is a store as of one moment.
type Snapshot interface {
	Rows

	// Excerpts shows visit the page for each wanted[i], in any order.
	Excerpts(ctx context.Context, wanted []Excerpt, visit func(i int, page StoredPage)) error
}

// A Transaction changes the index's rows, all or nothing. Others may add segments
// while it runs, but none may remove any.
type Transaction interface {
	Rows

	// Replace removes the old segments with their blocks, and adds merged unless it
	// has no blocks.
	Replace(ctx context.Context, old []int64, merged NewSegment) error
}
