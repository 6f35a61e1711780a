package words

// IsStop reports whether a folded word is one of the English question words and
// function words that say how a query is phrased, rather than what it is about.
func IsStop(word string) bool {
	switch word {
	case "how", "what", "why", "when", "where", "which", "who",
		"am", "is", "are", "was", "were", "be", "do", "does", "did", "can", "could", "should", "would",
		"i", "me", "my", "we", "you", "your", "it", "its", "there", "this", "that",
		"a", "an", "the", "and", "or", "if",
		"about", "as", "at", "by", "for", "from", "in", "into", "of", "on", "to", "with":
		return true
	}
	return false
}
