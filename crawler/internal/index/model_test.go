package index

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

var histories = flag.Int("histories", 12, "how many random histories to compare with the naive search")

// An author writes random pages and queries from a few words, so that they often meet.
type author struct{ *rand.Rand }

var testWords = strings.Fields("the of a queue queues queued Queuing haus häuser hause map maps mop hash hashmap café c++ x1 東 京 。 hash-map -x -map 東京都 京都の東 rare seldom")

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) words(n int) string {
	var text strings.Builder
	for range n {
		text.WriteString(testWords[a.IntN(1+a.IntN(len(testWords)))] + a.pick(" ", " ", ", ", "."))
	}
	return text.String()
}

const testPages = 60

func testURL(id int64) string { return fmt.Sprintf("http://host%d/dir%d/%d", id%3, id%2, id) }

func (a author) page(id int64, others map[int64]Page) *Page {
	page := Page{URL: testURL(id), Title: a.words(a.IntN(4)), Canonical: a.pick("", "", testURL(1))}
	outline := search.Outline{Language: a.pick("", "en-GB", "de", "ja")}
	for range a.IntN(4) {
		section := search.Section{Anchor: fmt.Sprint("at", len(page.Text)), Heading: a.words(1 + a.IntN(3)), Start: len(page.Text)}
		page.Text += section.Heading + " " + a.words(a.IntN(1<<a.IntN(10)))
		section.End = len(page.Text)
		outline.Sections = append(outline.Sections, section)
	}
	page.Outline = outline.Pack()
	if twin, ok := others[a.Int64N(testPages)]; ok && a.IntN(4) == 0 {
		page.Title, page.Text, page.Outline = twin.Title, twin.Text, twin.Outline
	}
	links := make([]Link, a.IntN(8))
	for i := range links {
		links[i] = Link{URL: testURL(a.Int64N(testPages)), Text: a.words(a.IntN(3))}
	}
	page.Links = slices.Values(links)
	return &page
}

func (a author) request() search.Request {
	var query []string
	for range 1 + a.IntN(1+a.IntN(6)) {
		word, other := a.pick(testWords...), a.pick(testWords...)
		query = append(query, a.pick("", "", "", "", "", "-")+a.pick(word, word, word, word, word,
			`"`+word+`"`, word+"."+other, `"`+word+" "+other+" "+word+`"`, string([]rune(word)[:1])+"*", `"`+word+` ha"*`))
	}
	return search.Request{
		Query: strings.Join(query, " "), Limit: testPages,
		Host: a.pick("", "", "", "host1"), Path: a.pick("", "", "", "/dir0/"), Lang: a.pick("", "", "", "en", "de"),
	}
}

// A naiveTerm is a term as the naive search sees it.
type naiveTerm struct {
	search.Term
	stop bool
}

func (t naiveTerm) isLoose() bool { return !t.Quoted && !t.Prefix }

func naiveTerms(parsed []search.Term) (terms []naiveTerm) {
	for _, t := range parsed {
		isStop := !t.Quoted && !t.Prefix && len(t.Words) == 1 && words.IsStop(t.Words[0])
		terms = append(terms, naiveTerm{t, isStop})
	}
	return terms
}

// occurrencesIn reads the whole page to see how often it has a term.
func occurrencesIn(page Page, t naiveTerm, anyForm bool) (n int) {
	stemmer := words.StemmerFor(strings.ToLower(search.UnpackOutline(page.Outline).Language))
	isForm := func(word, want []byte) bool {
		return bytes.Equal(word, want) || stemmer != words.NoStemmer &&
			words.NaturalLength(word) > 0 && words.NaturalLength(want) > 0 && stemmer.Stem(word) == stemmer.Stem(want)
	}
	for _, text := range []string{page.Title, page.Text} {
		all, last, s := words.Split(text), len(t.Words)-1, words.Scan(text)
		for at := 0; at+last < len(all) && s.Next(); at++ {
			joined, _ := s.AppendJoined(nil)
			switch word, want := all[at+last], t.Words[last]; {
			case !slices.Equal(all[at:at+last], t.Words[:last]):
			case word == want, t.Prefix && strings.HasPrefix(word, want),
				anyForm && last == 0 && (isForm([]byte(word), []byte(want)) || isForm(joined, []byte(want))):
				n++
			}
		}
	}
	return n
}

// naiveMatch returns those of pages that have all of terms or, if lenient, enough of them.
func naiveMatch(pages []Page, terms []naiveTerm, lenient bool) []Page {
	return slices.DeleteFunc(slices.Clone(pages), func(page Page) bool {
		loose, lacks := 0, 0
		for _, t := range terms {
			switch {
			case t.stop:
			case lenient && t.isLoose():
				if loose++; occurrencesIn(page, t, true) == 0 {
					lacks++
				}
			case occurrencesIn(page, t, t.isLoose()) == 0:
				return true
			}
		}
		return len(terms) == 0 || lacks > mayLack(len(terms), loose)
	})
}

// naiveCut replaces the runs among terms by their parts.
func naiveCut(pages map[int64]Page, terms []naiveTerm) (cut []naiveTerm) {
	for _, t := range terms {
		count := func(start, end int) (n int) {
			for _, page := range pages {
				n += occurrencesIn(page, naiveTerm{Term: search.Term{Words: t.Words[start:end]}}, false)
			}
			return n
		}
		var parts []naiveTerm
		for _, p := range words.Cut(t.Words, count) {
			part := t.Words[p.Start:p.End]
			parts = append(parts, naiveTerm{Term: search.Term{Words: part}, stop: p.Optional || len(part) == 1 && words.IsStop(part[0])})
		}
		if !t.isLoose() || len(parts) == 1 || !slices.ContainsFunc(parts, isRequired) {
			parts = []naiveTerm{t}
		}
		cut = append(cut, parts...)
	}
	return cut
}

func isRequired(t naiveTerm) bool { return !t.stop }

// naiveSearch returns the URLs that a request finds, in alphabetical order.
func naiveSearch(pages map[int64]Page, req search.Request) (urls []string) {
	query := search.Parse(req.Query)
	terms, excluded := naiveTerms(query.Include), naiveTerms(query.Exclude)
	if !slices.ContainsFunc(terms, isRequired) {
		for i := range terms {
			terms[i].stop = false
		}
	}

	var allowed []Page
	for _, id := range slices.Sorted(maps.Keys(pages)) {
		page := pages[id]
		if (req.Host == "" || req.Host == weburl.Host(page.URL)) &&
			strings.HasPrefix(weburl.Target(page.URL), req.Path) &&
			strings.HasPrefix(search.UnpackOutline(page.Outline).Language, req.Lang) &&
			!slices.ContainsFunc(excluded, func(t naiveTerm) bool { return occurrencesIn(page, t, false) > 0 }) {
			allowed = append(allowed, page)
		}
	}
	matching := naiveMatch(allowed, terms, false)
	if len(matching) < enoughMatches {
		terms = naiveCut(pages, terms)
		matching = naiveMatch(allowed, terms, false)
	}
	if len(matching) < enoughMatches {
		matching = naiveMatch(allowed, terms, true)
	}

	isAlias := func(p Page) bool { return p.Canonical != "" && p.Canonical != p.URL }
	shown := map[[2]string]Page{} // by title and text
	for _, page := range matching {
		content := [2]string{page.Title, page.Text}
		if twin, taken := shown[content]; !taken || isAlias(twin) && !isAlias(page) {
			shown[content] = page
		}
	}
	for _, page := range shown {
		urls = append(urls, page.URL)
	}
	slices.Sort(urls)
	return urls
}

// A racingTransaction lets another writer commit between a merge's reading and its writing.
type racingTransaction struct {
	*testStore
	meanwhile func()
}

func (r racingTransaction) Replace(ctx context.Context, old []int64, merged NewSegment) error {
	r.meanwhile()
	return r.testStore.Replace(ctx, old, merged)
}

// After any history of commits and merges, the index finds what a search that reads
// every page finds, and ranks it as an index does that was built in one go.
func TestIndexAgreesWithTheNaiveSearch(t *testing.T) {
	for seed := range uint64(*histories) {
		a, s := author{rand.New(rand.NewPCG(seed, 0))}, newStore(t)
		commit := func() {
			changes := map[int64]*Page{}
			for range 1 + a.IntN(1<<a.IntN(5)) {
				id := a.Int64N(testPages)
				if changes[id] = a.page(id, s.pages); a.IntN(4) == 0 {
					changes[id] = nil
				}
			}
			s.commit(changes)
		}
		for step := range 60 {
			commit()
			var err error
			switch a.IntN(8) {
			case 0:
				s.repeat(s.index.Compact)
			case 1:
				_, err = s.index.Compact(t.Context(), racingTransaction{s, commit})
			case 2: // any segments may be merged
				v, _ := s.index.view(t.Context(), s)
				chosen := slices.Sorted(slices.Values(a.Perm(len(v.parts))[:a.IntN(len(v.parts)+1)]))
				err = merge(t.Context(), racingTransaction{s, commit}, v, chosen)
			default:
				s.repeat(s.index.Merge)
			}
			require.NoError(t, err)
			if step%10 == 9 {
				compareWithTwins(t, a, s, fmt.Sprintf("seed %d, step %d", seed, step))
			}
		}
	}
}

func compareWithTwins(t *testing.T, a author, s *testStore, when string) {
	fresh, all := newStore(t), map[int64]*Page{}
	for id, page := range s.pages {
		all[id] = &page
	}
	fresh.commit(all)
	for range 15 {
		req := a.request()
		got, want := s.search(req), fresh.search(req)
		require.Equal(t, want, got, "%s: %+v", when, req)

		if got.Corrected != "" {
			req.Query = got.Corrected
		}
		var urls []string
		for _, hit := range got.Hits {
			urls = append(urls, hit.URL)
			require.NotEmpty(t, append(hit.Highlights, hit.TitleHighlights...), "%s: %+v: %+v", when, req, hit)
		}
		slices.Sort(urls)
		require.Equal(t, naiveSearch(s.pages, req), urls, "%s: %+v", when, req)
		require.Len(t, urls, got.Total)
	}
}
