package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/braid/braid/crawler/internal/words"
)

// A Query is a parsed search. It asks for pages whose title or text has the terms
// of Include, and no term of Exclude. With nothing to include, no page matches.
type Query struct {
	Include, Exclude []Term
}

// A Term is one word, or several that must follow one another.
type Term struct {
	Words  []string // as from [Words]; never empty
	Prefix bool     // the last word may go on
	Quoted bool     // exactly these words: no other forms of them, and no corrections
	Source Span     // where the query has it
}

// Words returns the words of text as a search compares them: without case, accents
// or width. In Chinese and other scripts without spaces, each character is a word.
func Words(text string) []string { return words.Split(text) }

// Parse reads a query. It accepts any text:
//
//	hash map      both words, in any form, anywhere in the page
//	"hash map"    exactly this phrase; a missing closing quote is supplied
//	java.util     a phrase too, as is any run of words with no space in it
//	hash*         any word that starts so; also "linked hash"*
//	-tree         not this word, phrase or prefix; --verbose is just a word
//	"-l"          this word, and first where it follows a dash, as an option does
//
// Other punctuation only separates words, and AND, OR and NOT are not operators.
//
// A search may go further by what its pages have. It may take an exclusion for an
// option, as in ls -l, and cut a run of Chinese or Japanese into its words.
func Parse(query string) Query {
	var q Query
	for text := query; ; {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text == "" {
			return q
		}
		terms := &q.Include
		if strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
			terms, text = &q.Exclude, text[1:]
		}
		source, rest := cutTerm(text)
		term := Term{
			Words: Words(source), Prefix: strings.HasSuffix(source, "*"), Quoted: strings.IndexFunc(text, isQuote) == 0,
			Source: Span{len(query) - len(text), len(query) - len(rest)},
		}
		text = rest
		if len(term.Words) > 0 && !slices.ContainsFunc(*terms, term.equal) {
			*terms = append(*terms, term)
		}
	}
}

// cutTerm splits text after its first term: a quoted phrase, with the star that
// may follow it, or else everything up to a space or a quote.
func cutTerm(text string) (term, rest string) {
	first, size := utf8.DecodeRuneInString(text)
	if !isQuote(first) {
		return cutBefore(text, func(r rune) bool { return unicode.IsSpace(r) || isQuote(r) })
	}
	term, rest = cutBefore(text[size:], isQuote)
	_, size = utf8.DecodeRuneInString(rest)
	if rest = rest[size:]; strings.HasPrefix(rest, "*") {
		return term + "*", rest[1:]
	}
	return term, rest
}

func cutBefore(text string, stop func(rune) bool) (before, rest string) {
	if i := strings.IndexFunc(text, stop); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// isQuote accepts the quotes that phones and word processors substitute.
func isQuote(r rune) bool { return strings.ContainsRune(`"“”„«»＂`, r) }

func (t Term) equal(u Term) bool {
	return t.Prefix == u.Prefix && t.Quoted == u.Quoted && slices.Equal(t.Words, u.Words)
}

// String returns the term as a query may have it.
func (t Term) String() string {
	s := strings.Join(t.Words, ".")
	if t.Quoted {
		s = `"` + strings.Join(t.Words, " ") + `"`
	}
	if t.Prefix {
		s += "*"
	}
	return s
}

// String returns the query in a normal form, which shows how it was understood.
func (q Query) String() string {
	var terms []string
	for _, t := range q.Include {
		terms = append(terms, t.String())
	}
	for _, t := range q.Exclude {
		terms = append(terms, "-"+t.String())
	}
	return strings.Join(terms, " ")
}
