package search

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sizes of a snippet, in bytes.
const (
	snippetBytes = 240 // its usual length
	leadBytes    = 60  // context before the first highlight
	windowBytes  = 150 // terms this close are shown together
	// patienceBytes is how far the search for a better passage goes on once
	// every term has been seen.
	patienceBytes = 8 << 10
)

// Hit presents a page that matches the query, with a snippet cut from text. The
// hit shares no memory with text.
func (q Query) Hit(url, title, text string, score float64) Hit {
	snippet := excerpt(text, q.bestPassage(text))
	return Hit{URL: url, Title: title, Snippet: snippet, Highlights: q.Highlight(snippet), Score: score}
}

// bestPassage returns the first short stretch of text that shows the most of the
// query, preferring a sentence to the menus that pages begin with. It is empty,
// and at the start, if only the title matched.
func (q Query) bestPassage(text string) Span {
	var (
		best      Span
		bestShown int
		latest    = make([]Span, len(q.Include)) // each term's last match
		unseen    = len(q.Include)
		giveUpAt  = len(text)
	)
	for term, match := range q.matches(text) {
		if match.Start > giveUpAt {
			break
		}
		if latest[term].End == 0 {
			if unseen--; unseen == 0 {
				giveUpAt = match.Start + patienceBytes
			}
		}
		latest[term] = match

		// Longer terms count for more, as they tend to be the rarer ones.
		passage, shown, complete := match, 0, true
		for _, near := range latest {
			if near.End == 0 || match.Start-near.Start > windowBytes {
				complete = false
				continue
			}
			passage = Span{min(passage.Start, near.Start), max(passage.End, near.End)}
			shown += near.End - near.Start
		}
		if complete {
			if isProse(text[match.End:min(len(text), match.End+leadBytes*2)]) {
				return passage
			}
			shown = math.MaxInt
		}
		if shown > bestShown {
			best, bestShown = passage, shown
		}
	}
	return best
}

// isProse reports whether three in four of the words of text are made of small
// letters, or of letters that have no case.
func isProse(text string) bool {
	balance := 0
	for word := range strings.SplitSeq(text, " ") {
		word = strings.TrimRight(word, ".,;")
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.IsUpper(r) || r < utf8.RuneSelf && !unicode.IsLetter(r) }) {
			balance -= 3
		} else if word != "" {
			balance++
		}
	}
	return balance > 0
}

// excerpt returns passage and its surroundings as one line, with an ellipsis
// where text was cut.
func excerpt(text string, passage Span) string {
	start := max(0, passage.Start-leadBytes)
	if start > 0 {
		if i := strings.IndexFunc(text[start:passage.Start], unicode.IsSpace); i >= 0 {
			start += i
		}
		start = runeStart(text, start)
	}
	keep := min(passage.End, start+MaxQueryBytes)
	end := min(len(text), max(keep, start+snippetBytes))
	if end < len(text) {
		if i := strings.LastIndexFunc(text[keep:end], unicode.IsSpace); i >= 0 && end-(keep+i) < leadBytes {
			end = keep + i
		}
		end = runeStart(text, end)
	}

	var line strings.Builder
	line.Grow(end - start + 2*len("…"))
	if start > 0 {
		line.WriteString("…")
	}
	space := ""
	for word := range strings.FieldsFuncSeq(text[start:end], isBlank) {
		line.WriteString(space)
		line.WriteString(word)
		space = " "
	}
	if end < len(text) {
		line.WriteString("…")
	}
	return strings.ToValidUTF8(line.String(), "\uFFFD")
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// runeStart moves i back to the start of its character.
func runeStart(text string, i int) int {
	for back := 1; back < utf8.UTFMax && i > 0 && !utf8.RuneStart(text[i]); back++ {
		i--
	}
	return i
}
