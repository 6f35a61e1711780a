package index

import (
	"context"

	"github.com/braid/braid/crawler/internal/varint"
)

// joinPhrase makes the lists of a phrase from those of each of its words.
func joinPhrase(ctx context.Context, byWord []fieldLists) (phrase fieldLists, err error) {
	for f := titleField; f < linkField; f++ {
		starts := byWord[0][f]
		for i := 1; i < len(byWord) && len(starts) > 0; i++ {
			if err := ctx.Err(); err != nil {
				return phrase, err
			}
			starts = followedBy(starts, byWord[i][f], i)
		}
		phrase[f] = starts
	}
	return phrase, nil
}

// followedBy returns those of starts that have one of next at a distance after them.
// Both are in order of segment. starts has at most one list for each, and so has next
// unless it is for a prefix.
func followedBy(starts, next []termList, distance int) (found []termList) {
	var followed listWriter
	var positions []byte
	for _, start := range starts {
		for ; len(next) > 0 && next[0].part.id <= start.part.id; next = next[1:] {
			if next[0].part.id != start.part.id {
				continue
			}
			p, q := start.open(), next[0].open()
			for i, j := 0, 0; i < p.length && j < q.length; {
				switch here, there := p.document(i), q.document(j); {
				case here < there:
					i = p.seek(i+1, there)
				case there < here:
					j = q.seek(j+1, here)
				default:
					var count int
					if positions, count = appendFollowed(positions[:0], p.positions(i), q.positions(j), distance); count > 0 {
						followed.add(here-p.base, count, positions)
					}
					i, j = i+1, j+1
				}
			}
			if l := followed.listFor(start.part); len(l.data) > 0 {
				found = append(found, termList{list: l})
			}
		}
	}
	return found
}

// appendFollowed appends those of starts that have one of positions at a distance
// after them, and counts them. All three are encoded.
func appendFollowed(dst, starts, positions []byte, distance int) (followed []byte, count int) {
	start, position, kept := 0, 0, 0
	for len(starts) > 0 {
		step, size := firstStep(starts)
		start, starts = start+step, starts[size:]
		for position < start+distance {
			if len(positions) == 0 {
				return dst, count
			}
			step, size = firstStep(positions)
			position, positions = position+step, positions[size:]
		}
		if position == start+distance {
			dst, kept, count = varint.AppendInt(dst, start-kept), start, count+1
		}
	}
	return dst, count
}
