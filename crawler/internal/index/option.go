package index

import (
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// quoteOptions returns query with quotes around those of its exclusions that pages show
// to be options, as in ls "-l". It needs excluded looked up.
func (r reader) quoteOptions(ctx context.Context, query string, included []search.Term, excluded []*term) (string, error) {
	var quoted strings.Builder
	copied := 0
	for _, t := range excluded {
		n, _ := slices.BinarySearchFunc(included, t.Source.Start, func(t search.Term, at int) int { return t.Source.Start - at })
		if n == 0 || !t.isLoose() || r.documentsIn(t.typed, t.listed).len() == 0 {
			continue
		}
		isCommandLine := copied > 0 || slices.ContainsFunc(included[:n], func(t search.Term) bool { return isQuotedOption(query, t) })
		ok := isCommandLine && isShort(t)
		if !ok {
			var err error
			if ok, err = r.isOptionOf(ctx, included[:n], t); err != nil {
				return "", err
			}
		}
		if ok {
			quoted.WriteString(query[copied:t.Source.Start-len("-")] + `"-` + t.spelling + `"`)
			copied = t.Source.End
		}
	}
	return quoted.String() + query[copied:], nil
}

// isQuotedOption reports whether a term of query is in quotes with a dash, as "-l" is.
func isQuotedOption(query string, t search.Term) bool {
	if !t.Quoted {
		return false
	}
	s := words.Scan(query[t.Source.Start:t.Source.End])
	return s.Next() && s.Dash() != words.NoDash
}

// isShort reports whether an option has one or two characters, as few exclusions have.
func isShort(option *term) bool { return len(option.spelling) <= 2 }

// isOptionOf reports whether a page has option typed right after the last term of command,
// or the command's manual lists it. That is a page whose name is the whole command.
func (r reader) isOptionOf(ctx context.Context, command []search.Term, option *term) (bool, error) {
	last := &term{Term: search.Term{Words: command[len(command)-1].Words}, exact: true}
	if err := r.lookUp(ctx, []*term{last}); err != nil {
		return false, err
	}
	if r.countOccurrences(followedBy(last.lists[bodyField], option.typed, len(last.Words))) > 0 {
		return true, nil
	}

	whole := &term{exact: true}
	for _, t := range command {
		whole.Words = append(whole.Words, t.Words...)
	}
	if len(option.listed) == 0 || len(whole.Words) > maxNameWords {
		return false, nil
	}
	if err := r.lookUp(ctx, []*term{whole}); err != nil {
		return false, err
	}
	manuals := r.namedExactly(whole)
	manuals.intersect(r.documentsIn(option.listed))
	return manuals.len() > 0, nil
}

// preferOptions puts first the documents that have each quoted option of query with its dash.
func (v *view) preferOptions(query string, m *match) {
	for _, t := range m.terms {
		if isQuotedOption(query, t.Term) {
			m.prefer(v.documentsIn(t.typed, t.listed))
		}
	}
}

// namedExactly returns the documents whose own name is t, which has been looked up.
func (v *view) namedExactly(t *term) bitset {
	named := newBitset(v.documents)
	for _, l := range t.lists[nameField] {
		p := l.open()
		for i := range p.length {
			if first, _ := firstStep(p.positions(i)); namePosition(first) == newNamePosition(0, len(t.Words), 0) {
				named.add(p.document(i))
			}
		}
	}
	return named
}
