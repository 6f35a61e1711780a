package words

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// edits returns every string that one edit makes of word.
func edits(word, alphabet []rune) map[string]bool {
	found := map[string]bool{}
	add := func(parts ...[]rune) { found[string(slices.Concat(parts...))] = true }
	for i := range len(word) + 1 {
		for _, r := range alphabet {
			add(word[:i], []rune{r}, word[i:])
			add(word[:i], []rune{r}, word[min(i+1, len(word)):])
		}
		add(word[:i], word[min(i+1, len(word)):])
		if i+1 < len(word) {
			add(word[:i], []rune{word[i+1], word[i]}, word[i+2:])
		}
	}
	delete(found, string(word))
	return found
}

func TestOneEditApartAgreesWithTryingEveryEdit(t *testing.T) {
	alphabet, all := []rune("aжз"), []string{""} // the last two share their first byte
	for i := 0; len([]rune(all[i])) < 4; i++ {
		for _, r := range alphabet {
			all = append(all, all[i]+string(r))
		}
	}
	for _, a := range all {
		near := edits([]rune(a), alphabet)
		for _, b := range all {
			assert.Equal(t, near[b], OneEditApart([]byte(a), []byte(b)), "%q and %q", a, b)
		}
	}
}

func TestNaturalLength(t *testing.T) {
	for word, want := range map[string]int{"word": 4, "слово": 5, "of": 0, "e1234": 0, "c++": 0, "ที่": 0} {
		assert.Equal(t, want, NaturalLength([]byte(word)), word)
	}
}
