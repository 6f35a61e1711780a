package index

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/braid/braid/crawler/search"
)

// maxShortOption is how many letters an option may have to be known apart from its command.
const maxShortOption = 2

// quoteOptions returns query with quotes around those of its exclusions that pages show
// to be options of the term before them, as in ls "-l". It needs excluded looked up.
func (r reader) quoteOptions(ctx context.Context, query string, included []search.Term, excluded []*term) (string, error) {
	for _, t := range slices.Backward(excluded) { // so that the others stay in place
		after, _ := slices.BinarySearchFunc(included, t.Source.Start, func(t search.Term, at int) int { return t.Source.Start - at })
		if !t.seenDashed || !t.isLoose() || after == 0 || included[after-1].Prefix {
			continue
		}
		command := &term{Term: search.Term{Words: included[after-1].Words}, exact: true}
		option := &term{Term: search.Term{Words: t.Words}, exact: true, dashed: true}
		if err := r.lookUp(ctx, []*term{command, option}); err != nil {
			return "", err
		}
		if r.isOptionOf(command, option) {
			query = query[:t.Source.Start-len("-")] + `"-` + t.spelling + `"` + query[t.Source.End:]
		}
	}
	return query, nil
}

// isOptionOf reports whether a page has option right after command or, if it is short,
// anywhere with it. A manual lists a command's options far from its name.
func (v *view) isOptionOf(command, option *term) bool {
	if name := strings.Join(option.Words, " "); len(name) <= maxShortOption && !strings.ContainsFunc(name, unicode.IsDigit) {
		both := slices.Clone(command.documents)
		both.intersect(option.documents)
		return both.len() > 0
	}
	return slices.ContainsFunc([]field{titleField, bodyField}, func(f field) bool {
		return v.countOccurrences(followedBy(command.lists[f], option.lists[f], len(command.Words))) > 0
	})
}
