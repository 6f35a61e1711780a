package sqlite

import (
	"cmp"
	"slices"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite/internal/segments"
)

// A posting is what the index knows of one term in one page.
type posting struct {
	id      docID
	inBody  int32
	titleAt int32 // where the term first begins in the title, or -1
}

// postingsOf returns the pages that have term, in ascending order.
func postingsOf(index *segments.Index, term search.Term) ([]posting, error) {
	var list []posting
	var listed map[docID]int // for a prefix, several of whose words may be in a page
	if term.Prefix {
		listed = map[docID]int{}
	}
	err := scanPhrase(index, term.Words, term.Prefix, func(row int64, ends segments.Places) {
		titleAt, inBody := ends.Tally()
		p := posting{docID(row), int32(inBody), int32(max(titleAt-len(term.Words)+1, -1))}
		if term.Prefix {
			if i, ok := listed[p.id]; ok {
				list[i].add(p)
				return
			}
			listed[p.id] = len(list)
		}
		if len(list) == cap(list) { // append would copy a long list more often
			list = slices.Grow(list, max(len(list), 256))
		}
		list = append(list, p)
	})
	slices.SortFunc(list, func(p, q posting) int { return cmp.Compare(p.id, q.id) })
	return list, err
}

func (p *posting) add(q posting) {
	p.inBody += q.inBody
	if p.titleAt < 0 || q.titleAt >= 0 && q.titleAt < p.titleAt {
		p.titleAt = q.titleAt
	}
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

// sift keeps those of list whose pages are in others or, if in is false, are
// not. Both must ascend.
func sift(list, others []posting, in bool) []posting {
	kept := list[:0]
	for _, p := range list {
		others = skipTo(others, p.id)
		if in == (len(others) > 0 && others[0].id == p.id) {
			kept = append(kept, p)
		}
	}
	return kept
}

// skipTo drops the postings before id from the start of list.
func skipTo(list []posting, id docID) []posting {
	for len(list) > 0 && list[0].id < id {
		list = list[1:]
	}
	return list
}
