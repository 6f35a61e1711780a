package search

import "strings"

// MaxVocabulary is how many different words of one page are indexed. An index
// holds them all in memory at once. Prose has a tenth as many; lists of IDs have more.
const MaxVocabulary = 300_000

// Trim cuts the body before the word that passes [MaxVocabulary], and reports
// whether there is one.
func (d *Document) Trim() bool {
	if d.Lengths.Body <= MaxVocabulary {
		return false
	}
	seen := make(map[string]struct{})
	end, n := 0, 0
	for word := range strings.SplitAfterSeq(d.Body, " ") {
		if seen[word] = struct{}{}; len(seen) > MaxVocabulary && word != "" {
			d.Body, d.Lengths.Body = d.Body[:end], n
			return true
		}
		end, n = end+len(word), n+1
	}
	return false
}
