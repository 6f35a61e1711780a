package search

import "math"

// The parameters of BM25, and the weight of a title.
const (
	saturation  = 1.2  // k1: how soon repeating a word stops counting
	lengthBias  = 0.75 // b: how much a long text is discounted
	titleWeight = 2.2  // a term in the title: as much as any number of times in the text
	nameWeight  = 4.0  // more when the query's terms make up the page's whole name
)

// Rarity is BM25's inverse document frequency of a term that is in matching of
// all pages. It is always positive.
func Rarity(matching, all int) float64 {
	return math.Log(1 + (float64(max(all-matching, 0))+0.5)/(float64(matching)+0.5))
}

// Evidence is what an index knows of one term in one page.
type Evidence struct {
	Rarity  float64 // see [Rarity]
	Words   int     // the length of the term
	InBody  int     // its occurrences in the text
	InTitle bool
	TitleAt int // if InTitle, the number of words before its first occurrence
}

// Score ranks a page by BM25 over its text, plus a weight for each term in its
// title that grows as the query and the page's name agree. So a search for
// HashMap puts "HashMap (Java SE)" above "Uses of Class HashMap (Java SE)".
// meanBody is the mean of Lengths.Body over all pages.
func Score(terms []Evidence, page Lengths, meanBody float64) float64 {
	damping := saturation * (1 - lengthBias + lengthBias*float64(page.Body)/max(meanBody, 1))
	var score, nameRarity float64
	var asked, covered int // words of the query, and those in the name
	for i := range terms {
		t := &terms[i] // a copy would stall on the fields that the caller has just set
		asked += t.Words
		n := float64(t.InBody)
		score += t.Rarity * n * (saturation + 1) / (n + damping)
		if !t.InTitle {
			continue
		}
		score += t.Rarity * titleWeight * (1 + 1/float64(1+page.Title))
		if t.TitleAt < page.Name {
			nameRarity += t.Rarity
			covered += t.Words
		}
	}
	if covered > 0 {
		share := min(1, float64(covered)/float64(page.Name))
		score += nameRarity * nameWeight * share * share * float64(covered) / float64(asked)
	}
	return score
}
