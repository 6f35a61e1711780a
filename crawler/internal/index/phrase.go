package index

import "context"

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

type posting struct {
	document  int
	positions []byte
}

// followedBy returns those of starts that have one of next at a distance after them.
// Both are in order of segment. starts has at most one list for each, and so has next
// unless it is for a prefix.
func followedBy(starts, next []termList, distance int) (found []termList) {
	var postings []posting
	for _, start := range starts {
		postings = postings[:0]
		for c := start.cursor(); c.next(); {
			postings = append(postings, posting{c.document, c.positions})
		}
		for ; len(next) > 0 && next[0].part.id <= start.part.id; next = next[1:] {
			if next[0].part.id != start.part.id {
				continue
			}
			if followed := intersectPositions(postings, next[0].cursor(), distance); len(followed) > 0 {
				found = append(found, termList{list: list{start.part, followed}})
			}
		}
	}
	return found
}

// intersectPositions returns a list of those of starts that next has a position at a
// distance after.
func intersectPositions(starts []posting, next cursor, distance int) []byte {
	const stride = 16
	var followed listWriter
	var positions []byte
	for len(starts) > 0 && next.next() {
		for len(starts) > stride && starts[stride].document <= next.document {
			starts = starts[stride:]
		}
		for len(starts) > 0 && starts[0].document < next.document {
			starts = starts[1:]
		}
		if len(starts) == 0 || starts[0].document != next.document {
			continue
		}
		var count int
		if positions, count = appendFollowed(positions[:0], starts[0].positions, next.positions, distance); count > 0 {
			followed.add(next.document, count, positions)
		}
	}
	return followed.list
}
