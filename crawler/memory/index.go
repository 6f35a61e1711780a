package memory

import (
	"context"
	"slices"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/search"
)

// Search implements [store.Reader].
func (s *Store) Search(ctx context.Context, req search.Request) (results search.Results, err error) {
	err = s.read(ctx, func() (err error) {
		results, err = s.index.Search(ctx, s.tables, req)
		return err
	})
	return results, err
}

// Hosts implements [store.Reader].
func (s *Store) Hosts(ctx context.Context) (hosts []search.Host, err error) {
	err = s.read(ctx, func() (err error) {
		hosts, err = s.index.Hosts(ctx, s.tables)
		return err
	})
	return hosts, err
}

// flushIndex writes the changes to the index, and merges what is then due.
func (s *Store) flushIndex(ctx context.Context) error {
	if err := s.tables.pending.Flush(); err != nil {
		return err
	}
	return indexing.Repeat(func() (bool, error) { return s.index.Merge(context.WithoutCancel(ctx), s.tables) })
}

// segments implements [index.Transaction].
type segments struct {
	list   []index.Segment
	blocks map[int64][][]byte
	lastID int64
}

func (s *segments) add(segment index.NewSegment) error {
	s.lastID++
	s.list, s.blocks[s.lastID] = append(s.list, index.Segment{ID: s.lastID, Summary: segment.Summary}), segment.Blocks
	return nil
}

func (s *segments) Segments(context.Context) ([]index.Segment, error) {
	return slices.Clone(s.list), nil
}

func (s *segments) Blocks(_ context.Context, keys []index.BlockKey, visit func(int, []byte)) error {
	for i, key := range keys {
		if blocks := s.blocks[key.Segment]; key.Number < len(blocks) {
			visit(i, blocks[key.Number])
		}
	}
	return nil
}

func (s *segments) Replace(_ context.Context, old []int64, merged index.NewSegment) error {
	for _, id := range old {
		delete(s.blocks, id)
	}
	s.list = slices.DeleteFunc(s.list, func(segment index.Segment) bool { return slices.Contains(old, segment.ID) })
	if len(merged.Blocks) == 0 {
		return nil
	}
	return s.add(merged)
}

// Excerpts completes [index.Snapshot].
func (t *tables) Excerpts(_ context.Context, wanted []index.Excerpt, visit func(int, index.StoredPage)) error {
	for i, e := range wanted {
		n := t.node(e.Page)
		p := &n.record.page
		text := p.Text[min(e.Start, len(p.Text)):min(e.End, len(p.Text))]
		visit(i, index.StoredPage{URL: n.URL, Title: p.Title, Outline: p.Outline, Text: []byte(text)})
	}
	return nil
}
