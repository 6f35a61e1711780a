package search_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/braid/braid/bench/search/peer"
	"github.com/braid/braid/crawler/search"
)

// A workload is a kind of query.
type workload struct {
	name    string
	queries []string
}

const questionWords = "how do I "

// forPeer returns the queries as bleve is asked them.
func (w workload) forPeer() (queries []string) {
	for _, q := range w.queries {
		if w.name == "typo" {
			q += peer.Fuzzy
		}
		queries = append(queries, strings.TrimPrefix(q, questionWords))
	}
	return queries
}

// plainWord matches the words that both engines index alike.
var plainWord = regexp.MustCompile(`^[a-z0-9]{2,}$`)

// workloads draws queries from the words of pages, so that each has a hit.
func workloads(pages []peer.Page) []workload {
	random := rand.New(rand.NewPCG(1, 2))
	wordsOf := func(p peer.Page) []string { return search.Words(p.Text) }
	// draw calls query with the words of random pages until it has accepted n.
	draw := func(n int, query func(words []string) (string, bool)) (queries []string) {
		for len(queries) < n {
			words := wordsOf(pages[random.IntN(len(pages))])
			if len(words) == 0 {
				continue
			}
			if q, ok := query(words); ok {
				queries = append(queries, q)
			}
		}
		return queries
	}
	// pick gives each of a page's distinct words the same chance.
	pick := func(words []string) (string, bool) {
		distinct := slices.Compact(slices.Sorted(slices.Values(words)))
		word := distinct[random.IntN(len(distinct))]
		return word, plainWord.MatchString(word)
	}
	pair := func(between string) func([]string) (string, bool) {
		return func(words []string) (string, bool) {
			first, ok := pick(words)
			second, ok2 := pick(words)
			return first + between + second, ok && ok2 && first != second
		}
	}

	pagesWith := map[string]int{}
	for i := 0; i < len(pages); i += 10 {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(wordsOf(pages[i])))) {
			pagesWith[word]++
		}
	}
	commonest := slices.SortedFunc(maps.Keys(pagesWith), func(v, w string) int {
		return cmp.Or(pagesWith[w]-pagesWith[v], strings.Compare(v, w))
	})

	return []workload{
		{"term", draw(200, pick)},
		{"and", draw(200, pair(" "))},
		{"phrase", draw(100, func(words []string) (string, bool) {
			at := random.IntN(len(words))
			phrase := words[at:min(at+2, len(words))]
			return `"` + strings.Join(phrase, " ") + `"`, len(phrase) == 2 && plainWord.MatchString(phrase[0]) && plainWord.MatchString(phrase[1])
		})},
		{"common", append(commonest[:50:50], "the", "a", "java", "the of", "the a to", `"of the"`, `"java lang"`)},
		{"prefix", draw(50, func(words []string) (string, bool) {
			word, ok := pick(words)
			return word[:min(4, len(word))] + "*", ok && len(word) > 4
		})},
		{"letter", []string{"a*", "e*", "m*"}},
		{"exclusion", draw(100, pair(" -"))},
		{"typo", draw(50, func(words []string) (string, bool) {
			word, ok := pick(words)
			if !ok || len(word) < 6 || strings.ContainsAny(word, "0123456789") {
				return "", false
			}
			i := 1 + random.IntN(len(word)-2)
			typo := word[:i] + word[i+1:i+2] + word[i:i+1] + word[i+2:]
			return typo, typo != word
		})},
		{"question", draw(100, func(words []string) (string, bool) {
			q, ok := pair(" ")(words)
			return questionWords + q, ok
		})},
	}
}
