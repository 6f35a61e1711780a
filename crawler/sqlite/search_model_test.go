package sqlite

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
)

var corpora = flag.Int("corpora", 2, "compare search with a naive one on this many random corpora")

// A naiveIndex is the pages in the order of indexing. It reads them all for each search.
type naiveIndex []naivePage

type naivePage struct {
	testDoc
	titleWords, bodyWords []string
	lengths               search.Lengths
}

func (x *naiveIndex) put(d testDoc) {
	*x = slices.DeleteFunc(*x, func(p naivePage) bool { return p.id == d.id })
	if doc := search.Analyze(d.title, d.text); d.title+d.text != "" {
		*x = append(*x, naivePage{d, strings.Fields(doc.Title), strings.Fields(doc.Body), doc.Lengths})
	}
}

// starts returns each place where words has term.
func starts(words []string, term search.Term) (places []int) {
	last := len(term.Words) - 1
	for i := range len(words) - last {
		if slices.Equal(words[i:i+last], term.Words[:last]) &&
			(words[i+last] == term.Words[last] || term.Prefix && strings.HasPrefix(words[i+last], term.Words[last])) {
			places = append(places, i)
		}
	}
	return places
}

func (p naivePage) has(term search.Term) bool {
	return len(starts(p.titleWords, term))+len(starts(p.bodyWords, term)) > 0
}

func (x naiveIndex) search(req search.Request) search.Results {
	query := search.Parse(req.Query)
	var words int
	pagesWith := make([]int, len(query.Include))
	for _, p := range x {
		words += p.lengths.Body
		for i, term := range query.Include {
			if p.has(term) {
				pagesWith[i]++
			}
		}
	}
	hits := []search.Hit{}
	for _, p := range x {
		lacks := func(term search.Term) bool { return !p.has(term) }
		if len(query.Include) == 0 || req.Host != "" && req.Host != p.host ||
			slices.ContainsFunc(query.Include, lacks) || slices.ContainsFunc(query.Exclude, p.has) {
			continue
		}
		var terms []search.Evidence
		for i, term := range query.Include {
			e := search.Evidence{Rarity: search.Rarity(pagesWith[i], len(x)), Words: len(term.Words), InBody: len(starts(p.bodyWords, term))}
			if places := starts(p.titleWords, term); len(places) > 0 {
				e.InTitle, e.TitleAt = true, places[0]
			}
			terms = append(terms, e)
		}
		score := search.Score(terms, docID(0).next(p.lengths).lengths(), float64(words)/float64(len(x)))
		hits = append(hits, query.Hit(fmt.Sprint(p.id), p.title, p.text, score))
	}
	slices.SortStableFunc(hits, func(a, b search.Hit) int { return cmp.Compare(b.Score, a.Score) })
	page := hits[min(req.Offset, len(hits)):]
	return search.Results{Total: len(hits), Hits: page[:min(req.Limit, len(page))]}
}

// A babbler makes up pages and queries from few words, so that they meet often.
type babbler struct{ *rand.Rand }

func (b babbler) pick(choices ...string) string { return choices[b.IntN(len(choices))] }

func (b babbler) words(most int) string {
	var text strings.Builder
	for range b.IntN(most + 1) {
		text.WriteString(b.pick("a", "ant", "ant", "Añt", "anthem", "bee", "foo.bar()", "C++", "c", "c#", "京", "都", "東京", "한국", "한",
			"\u1112\u1161\u11ab", "하", "ｶﾞ", "ガ", "CAFÉ", "cafe\u0301", "Ёж", "3.1."))
		text.WriteString(b.pick(" ", " ", " ", " ", "", "。", " | "))
	}
	return text.String()
}

func (b babbler) query() (query string) {
	for range 1 + b.IntN(3) {
		quote := b.pick("", "", `"`)
		query += b.pick("", "", "", "-") + quote + strings.TrimSpace(b.words(2)) + quote + b.pick(" ", " ", "* ")
	}
	return query
}

func TestSearchAgreesWithANaiveOne(t *testing.T) {
	for seed := range uint64(*corpora) {
		b := babbler{rand.New(rand.NewPCG(seed, 1))}
		x, naive, found := newTestIndex(t), naiveIndex{}, 0
		require.NoError(t, x.writer.sql.exec(`INSERT INTO index_words (index_words, rank) VALUES ('pgsz', 64), ('automerge', 3)`))
		for range 10 {
			batch := make([]testDoc, 12)
			for i := range batch { // some replace a page, and some remove one
				batch[i] = testDoc{id: 1 + b.IntN(60), host: b.pick("a", "b:80", "")}
				if b.IntN(6) > 0 {
					batch[i].title, batch[i].text = b.words(4), b.words(1<<b.IntN(9))
				}
				naive.put(batch[i])
			}
			require.NoError(t, x.put(batch...))

			perHost, listed := map[string]int{}, map[string]int{}
			for _, p := range naive {
				perHost[p.host]++
			}
			hosts, err := x.Hosts(t.Context())
			require.NoError(t, err)
			for _, host := range hosts {
				listed[host.Name] = host.Pages
			}
			require.Equal(t, perHost, listed)

			for range 20 {
				req := search.Request{Query: b.query(), Host: b.pick("", "", "", "", "a", "b:80", "c"), Limit: 1 << b.IntN(6), Offset: b.IntN(2) * b.IntN(5)}
				got, err := x.Search(t.Context(), req)
				require.NoError(t, err)
				require.Equal(t, naive.search(req), got, "seed %d: %+v", seed, req)
				found += min(1, len(got.Hits))
			}
		}
		require.Greater(t, found, 30, "the queries are too hard to tell much")
	}
}

func TestHighlightsAgreeWithTheIndex(t *testing.T) {
	b := babbler{rand.New(rand.NewPCG(0, 2))}
	for range 2000 * *corpora {
		text, query := b.words(1<<b.IntN(7)), search.Parse(b.query())
		words := strings.Fields(search.Analyze("", text).Body)
		want := slices.ContainsFunc(query.Include, func(term search.Term) bool { return len(starts(words, term)) > 0 })
		require.Equal(t, want, len(query.Hit("", "", text, 0).Highlights) > 0, "%s in %q", query, text)
	}
}
