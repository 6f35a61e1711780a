// Package indexing gathers a store's changes to its search index into segments.
package indexing

import (
	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/store"
)

// segmentText is how much stored text is analyzed into one segment. It bounds the
// memory that indexing a whole store takes.
const segmentText = 4 << 20

// A Buffer holds changes until they are written. They take effect in order.
type Buffer struct {
	// Write adds a segment to the store.
	Write func(index.NewSegment) error

	changes []index.Change
	text    int
}

// Put replaces a page's document. A nil one takes the page out of the index.
func (b *Buffer) Put(page int64, document *store.Document) {
	b.changes = append(b.changes, index.Change{Page: page, Document: document})
}

// PutStored analyzes a page that was read with [store.Analyzed], and flushes when
// enough has come together.
func (b *Buffer) PutStored(id int64, page *store.Page) error {
	b.Put(id, store.Analyze(page))
	const overhead = 256
	if b.text += overhead + len(page.Text) + len(page.References); b.text < segmentText {
		return nil
	}
	return b.Flush()
}

// Flush writes the changes, if there are any.
func (b *Buffer) Flush() error {
	if len(b.changes) == 0 {
		return nil
	}
	defer b.Discard()
	return b.Write(index.Build(b.changes))
}

// Discard drops the changes.
func (b *Buffer) Discard() { b.changes, b.text = nil, 0 }

// Changes returns what results change in the index.
func Changes(results []store.Result) (changes []index.Change) {
	for i := range results {
		changes = AppendChange(changes, &results[i])
	}
	return changes
}

// AppendChange appends what r changes in the index, if anything.
func AppendChange(changes []index.Change, r *store.Result) []index.Change {
	if r.Keep || r.Index == nil && r.Task.Outcome == "" {
		return changes
	}
	return append(changes, index.Change{Page: r.Task.ID, Document: r.Index})
}

// Repeat calls step, such as one of merging, until it fails or reports false.
func Repeat(step func() (again bool, err error)) error {
	for {
		if again, err := step(); err != nil || !again {
			return err
		}
	}
}
