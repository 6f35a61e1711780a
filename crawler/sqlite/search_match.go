package sqlite

import (
	"cmp"
	"slices"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite/internal/segments"
)

// postingsOf returns the pages that have term, in ascending order.
func postingsOf(index *segments.Index, term search.Term) ([]ranking.Posting, error) {
	var list []ranking.Posting
	var listed map[int64]int // for a prefix, several of whose words may be in a page
	if term.Prefix {
		listed = map[int64]int{}
	}
	err := scanPhrase(index, term.Words, term.Prefix, func(row int64, ends segments.Places) {
		titleAt, inBody := ends.Tally()
		p := ranking.Posting{Document: row, InBody: int32(inBody), TitleAt: int32(max(titleAt-len(term.Words)+1, -1))}
		if term.Prefix {
			if i, ok := listed[p.Document]; ok {
				list[i].Add(p)
				return
			}
			listed[p.Document] = len(list)
		}
		if len(list) == cap(list) { // append would copy a long list more often
			list = slices.Grow(list, max(len(list), 256))
		}
		list = append(list, p)
	})
	slices.SortFunc(list, func(p, q ranking.Posting) int { return cmp.Compare(p.Document, q.Document) })
	return list, err
}

// scanPhrase is [segments.Index.Scan] for words that must follow one another.
// The places are those of the last word.
func scanPhrase(index *segments.Index, words []string, prefix bool, visit func(row int64, ends segments.Places)) error {
	last := len(words) - 1
	if last == 0 {
		return index.Scan(words[0], prefix, visit)
	}
	var start placeTable
	if err := scanPhrase(index, words[:last], false, start.add); err != nil || len(start.rows) == 0 {
		return err
	}
	slices.SortFunc(start.rows, func(a, b placedRow) int { return cmp.Compare(a.row, b.row) })
	var ends segments.Places
	return index.Scan(words[last], prefix, func(row int64, places segments.Places) {
		if ends = places.AppendAfter(ends[:0], start.find(row)); len(ends) > 0 {
			visit(row, ends)
		}
	})
}

// A placeTable holds places for each of many rows.
type placeTable struct {
	rows   []placedRow
	places segments.Places
	next   int // of rows: the first after the one last asked for
}

type placedRow struct {
	row      int64
	from, to int // in places
}

func (t *placeTable) add(row int64, places segments.Places) {
	t.rows = append(t.rows, placedRow{row, len(t.places), len(t.places) + len(places)})
	t.places = append(t.places, places...)
}

// find returns the places of row, if any. The rows must be sorted. It is fastest
// when they are asked for in order.
func (t *placeTable) find(row int64) segments.Places {
	i := t.next
	if i > 0 && t.rows[i-1].row >= row || i < len(t.rows) && t.rows[i].row < row {
		i, _ = slices.BinarySearchFunc(t.rows, row, func(r placedRow, row int64) int { return cmp.Compare(r.row, row) })
	}
	if t.next = i; i == len(t.rows) || t.rows[i].row != row {
		return nil
	}
	t.next++
	return t.places[t.rows[i].from:t.rows[i].to]
}
