package index

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// A page's score is the sum of what its text, its names and the links to it say. Each
// term counts by its share of the query's rarity, so scores have one scale.
const (
	saturation = 2.0 // BM25's k1: how soon repeating a word stops counting
	lengthBias = 0.5 // BM25's b: how much a long text is discounted

	titleWeight    = 2.0 // the terms are in the title
	nameWeight     = 3.0 // the page's name agrees with the query
	sectionWeight  = 3.0 // its name or that of a section does
	linkWeight     = 4.0 // the text of many links to it does
	nearnessWeight = 1.0 // the terms stand side by side in its text
	ownNameWeight  = 20  // the query is exactly its name: more than all the others together
	verbatimWeight = 40  // it has the query's runs whole and its options with a dash: more still

	variantInText = 0.5 // what a variant counts beside the term itself
	variantInName = 0.8
	linkPenalty   = 0.5 // what a page loses if it consists of links, as a table of contents does

	// Links and nearness are scored for only so many of the pages that are best without
	// them. They only add, so those pages stay ahead of the others.
	linkCandidates     = 64
	nearnessCandidates = 20
)

// rarity is BM25's inverse document frequency of a term that is in matching of all
// pages. It is always positive.
func rarity(matching, all int) float64 {
	return math.Log(1 + (float64(all-matching)+0.5)/(float64(matching)+0.5))
}

// weigh sets the weights of terms.
func (v *view) weigh(terms []*term) {
	var total float32
	for _, t := range withoutStopWords(terms) {
		t.weight = float32(rarity(max(t.documents.len(), 1), max(v.pages, 1)))
		total += t.weight
	}
	for _, t := range terms {
		t.weight /= total
	}
}

// A candidate is the evidence for a matching document.
type candidate struct {
	text     float32 // its score for the title and body
	coverage float32 // the weight of the terms that those have
	name     float32 // how well its name agrees with the query
	section  sectionMatch
	ownName  bool  // the query is its name
	slots    int32 // where its names are in nameSlots, or 0

	// While a term is being scored, how often these have it:
	inBody, inTitle float32
}

// A sectionMatch is the name that agrees best with a query, among those of a page.
type sectionMatch struct {
	name      int32   // as in a namePosition
	agreement float32 // 0 if there is none
	coverage  float32 // the weight of the terms that it has
}

// discount returns the share of its score that the page keeps.
func (c *candidate) discount(r *record) float32 {
	if c.ownName {
		return 1
	}
	return c.coverage * (1 - linkPenalty*r.linkShare())
}

func (c *candidate) score(r *record) float32 {
	score := c.text + nameWeight*c.name + sectionWeight*c.section.agreement
	if c.ownName {
		score += ownNameWeight
	}
	return score * c.discount(r)
}

// A ranked is a matching document with its score.
type ranked struct {
	page     int64
	document int32
	score    float32
}

// A finalist is a ranked document with what it takes to show it.
type finalist struct {
	ranked
	section sectionMatch
	ownName bool
	passage passage
}

// compare puts the better first. A tie goes to the page that has been known longest, so
// that pages of results neither overlap nor leave gaps.
func (a ranked) compare(b ranked) int {
	switch {
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return +1
	}
	return cmp.Compare(a.page, b.page)
}

// A ranker scores the documents of a match. It is pooled for the sake of its buffers.
type ranker struct {
	reader
	match
	before     []int32     // for each 64 documents, how many matching ones come before them
	candidates []candidate // for each matching document

	names     []nameMatch
	nameSlots []int32 // for each name of some candidates, its index in names plus one, or 0
}

var rankers = sync.Pool{New: func() any { return new(ranker) }}

// rank returns limit documents of m in order, after the best offset. It must have as many.
func (r reader) rank(ctx context.Context, m match, offset, limit int) ([]finalist, error) {
	k := rankers.Get().(*ranker)
	defer func() {
		k.reader, k.match = reader{}, match{}
		rankers.Put(k)
	}()
	k.reader, k.match, k.before = r, m, k.before[:0]
	total := 0
	for _, word := range m.matching {
		k.before = append(k.before, int32(total))
		total += bits.OnesCount64(word)
	}
	k.candidates = append(k.candidates[:0], make([]candidate, total)...)

	r.weigh(m.terms)
	terms := withoutStopWords(m.terms)
	for _, t := range terms {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		k.scoreText(t)
	}
	k.scoreNames()
	best := k.best(min(total, max(offset+limit, linkCandidates)))
	if offset < linkCandidates {
		if err := k.scoreLinks(ctx, best[:min(total, linkCandidates)]); err != nil {
			return nil, err
		}
	}

	if len(terms) == 1 || offset >= nearnessCandidates {
		return k.finalists(terms, best[offset:offset+limit]), nil
	}
	near := min(total, nearnessCandidates)
	finalists := k.finalists(terms, best[:max(offset+limit, near)])
	for i := range near {
		finalists[i].score += nearnessWeight * finalists[i].passage.nearness(terms)
	}
	slices.SortFunc(finalists[:near], func(a, b finalist) int { return a.compare(b.ranked) })
	return finalists[offset : offset+limit], nil
}

func (k *ranker) finalists(terms []*term, best []ranked) []finalist {
	finalists := make([]finalist, len(best))
	for i, r := range best {
		c := &k.candidates[k.candidateFor(int(r.document))]
		finalists[i] = finalist{ranked: r, section: c.section, ownName: c.ownName}
	}
	findPassages(terms, finalists)
	return finalists
}

// candidateFor returns the index of a document's candidate, or -1 if it does not match.
func (k *ranker) candidateFor(document int) int {
	word, bit := k.matching[uint(document)/64], uint64(1)<<(uint(document)%64)
	if word&bit == 0 {
		return -1
	}
	return int(k.before[uint(document)/64]) + bits.OnesCount64(word&(bit-1))
}

// scoreText adds BM25 for a term in the body, and a fixed weight for one in the title.
func (k *ranker) scoreText(t *term) {
	for _, l := range t.lists[bodyField] {
		p, worth := l.open(), l.worth(variantInText)
		for i := range p.length {
			if c := k.candidateFor(p.document(i)); c >= 0 {
				k.candidates[c].inBody += worth * float32(p.count(i))
			}
		}
	}
	for _, l := range t.lists[titleField] {
		p, worth := l.open(), l.worth(variantInText)
		for i := range p.length {
			if c := k.candidateFor(p.document(i)); c >= 0 {
				k.candidates[c].inTitle = max(k.candidates[c].inTitle, worth)
			}
		}
	}
	i, perWord := 0, float32(lengthBias/k.meanBody)
	for _, r := range k.records(k.matching) {
		c := &k.candidates[i]
		if i++; c.inBody+c.inTitle == 0 {
			continue
		}
		damping := saturation * (1 - lengthBias + perWord*float32(r.bodyWords()))
		score := c.inBody * (saturation + 1) / (c.inBody + damping)
		if c.inTitle > 0 {
			score += c.inTitle * titleWeight * (1 + 1/float32(1+r.titleWords()))
		}
		c.text, c.coverage, c.inBody, c.inTitle = c.text+t.weight*score, c.coverage+t.weight, 0, 0
	}
}

// worth returns what an occurrence in the list counts, given what one of a variant does.
func (l termList) worth(ofVariant float32) float32 {
	if l.isVariant {
		return ofVariant
	}
	return 1
}

// best returns the n best candidates in order, in memory that does not grow with the others.
func (k *ranker) best(n int) []ranked {
	best, i := make(shortlist, 0, n), 0
	for document, r := range k.records(k.matching) {
		next := ranked{r.page(), int32(document), k.candidates[i].score(r)}
		if k.verbatim != nil && k.verbatim.has(document) {
			next.score += verbatimWeight
		}
		if i++; i <= n {
			if best = append(best, next); i == n {
				heap.Init(&best)
			}
		} else if next.score >= best[0].score && next.compare(best[0]) < 0 {
			best[0] = next
			heap.Fix(&best, 0)
		}
	}
	slices.SortFunc(best, ranked.compare)
	return best
}

// A shortlist is a heap with the worst on top.
type shortlist []ranked

func (s shortlist) Len() int           { return len(s) }
func (s shortlist) Less(i, j int) bool { return s[i].compare(s[j]) > 0 }
func (s shortlist) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *shortlist) Push(r any)        { *s = append(*s, r.(ranked)) }

func (s *shortlist) Pop() (last any) {
	*s, last = (*s)[:len(*s)-1], (*s)[len(*s)-1]
	return last
}
