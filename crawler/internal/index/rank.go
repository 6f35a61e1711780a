package index

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
)

const ownNameWeight = 100

// nearCandidates is how many of the best pages are checked for terms that stand close together.
const nearCandidates = 20

// rarity is BM25's inverse document frequency of a term that is in matching of all
// pages. It is always positive.
func rarity(matching, all int) float64 {
	return math.Log(1 + (float64(all-matching)+0.5)/(float64(matching)+0.5))
}

// A ranked is a matching document with its score.
type ranked struct {
	document int
	page     int64
	score    float64
	section  sectionMatch
	ownName  bool
}

// compare puts the better first. A tie goes to the page that has been known longest, so
// that pages of results neither overlap nor leave gaps.
func (a ranked) compare(b ranked) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.page, b.page))
}

// A sectionMatch is the name of a page that agrees best with a query.
type sectionMatch struct {
	name      int32   // as in a namePosition
	agreement float32 // 0 if there is none
	coverage  float32 // how much of the query it has
}

// A ranker scores the documents of a match. It is pooled for the sake of its buffers.
type ranker struct {
	*view
	terms  []*term
	weight float64 // of the query: the sum of its terms' rarities

	matching   bitset
	before     []int32     // for each 64 documents, how many matching ones come before them
	candidates []candidate // for each matching document
	names      []nameMatch
	table      numberTable // numbers the names
	targets    numberTable
	targetOf   []int32 // the candidate for each of targets
}

// A candidate is the evidence for a matching document.
type candidate struct {
	text     float32 // its score for the title and body
	coverage float32 // the share of the query's weight that it has
	name     float32 // the agreement of its own name
	links    float32 // the sum of those of the links to it
	section  sectionMatch
	ownName  bool // the query is its name

	// For the term that is being scored:
	inBody, inTitle float32
}

var rankers = sync.Pool{New: func() any { return new(ranker) }}

func (r *ranker) release() {
	r.view, r.terms, r.matching = nil, nil, nil
	rankers.Put(r)
}

// rank returns the n best documents of m, in order.
func (r *ranker) rank(ctx context.Context, v *view, m match, n int) ([]ranked, error) {
	r.view, r.terms, r.matching, r.weight = v, m.terms, m.documents, 0
	r.before = r.before[:0]
	total := 0
	for _, word := range r.matching {
		r.before = append(r.before, int32(total))
		total += bits.OnesCount64(word)
	}
	r.candidates = zeroed(r.candidates, total)
	for _, t := range r.terms {
		if t.stop {
			t.rarity *= 0
		}
		r.weight += t.rarity
	}

	for _, t := range r.terms {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !t.stop {
			r.scoreText(t)
		}
	}
	r.scoreNames()
	r.scoreLinks()
	best := r.best(max(n, nearCandidates))
	r.scoreNearness(best[:min(len(best), nearCandidates)])
	return best[:n], ctx.Err()
}

// candidateFor returns the index of a document's candidate, or -1 if it does not match.
func (r *ranker) candidateFor(document int) int {
	word, bit := r.matching[uint(document)/64], uint64(1)<<(uint(document)%64)
	if word&bit == 0 {
		return -1
	}
	return int(r.before[uint(document)/64]) + bits.OnesCount64(word&(bit-1))
}

// scoreText adds BM25 for a term in the body, and a fixed weight for one in the title.
func (r *ranker) scoreText(t *term) {
	for _, l := range t.lists[bodyField] {
		for c := l.cursor(); c.next(); {
			if i := r.candidateFor(l.part.base + c.document); i >= 0 {
				r.candidates[i].inBody += l.weight * float32(c.count)
			}
		}
	}
	for _, l := range t.lists[titleField] {
		for c := l.cursor(); c.next(); {
			if i := r.candidateFor(l.part.base + c.document); i >= 0 {
				r.candidates[i].inTitle = max(r.candidates[i].inTitle, l.weight)
			}
		}
	}
	i, share := 0, float32(t.rarity/r.weight)
	for _, record := range r.records(r.matching) {
		c := &r.candidates[i]
		if i++; c.inBody+c.inTitle == 0 {
			continue
		}
		damping := T.K1 * (1 - T.B + T.B*float64(record.bodyWords())/r.meanBody)
		score := float64(c.inBody) * (T.K1 + 1) / (float64(c.inBody) + damping)
		if c.inTitle > 0 {
			score += float64(c.inTitle) * T.Title * (1 + 1/float64(1+record.titleWords()))
		}
		c.text, c.coverage, c.inBody, c.inTitle = c.text+share*float32(score), c.coverage+share, 0, 0
	}
}

// best returns the n best candidates in order, in memory that does not grow with the others.
func (r *ranker) best(n int) []ranked {
	var best []ranked
	floor, i := 0.0, 0
	for document, record := range r.records(r.matching) {
		c := &r.candidates[i]
		i++
		score := c.score(record)
		if score < floor {
			continue
		}
		if best = append(best, ranked{document, record.page(), score, c.section, c.ownName}); len(best)/2 >= n {
			slices.SortFunc(best, ranked.compare)
			best, floor = best[:n], best[n-1].score
		}
	}
	slices.SortFunc(best, ranked.compare)
	return best[:min(n, len(best))]
}

func (c *candidate) score(r *record) float64 {
	links := float64(c.links) / (float64(c.links) + T.LinkK)
	score := float64(c.text) + T.Name*float64(c.name) + T.Heading*float64(c.section.agreement) + T.Link*links
	if c.ownName {
		return score + ownNameWeight
	}
	return score * math.Pow(float64(c.coverage), T.Cover) * (1 - T.LinkPen*r.linkShare())
}

// scoreNearness adds to the scores of best, and sorts them again.
func (r *ranker) scoreNearness(best []ranked) {
	if len(r.terms) < 2 {
		return
	}
	for i, found := range r.passages(r.terms, best) {
		best[i].score += T.Near * found.nearness
	}
	slices.SortFunc(best, ranked.compare)
}
