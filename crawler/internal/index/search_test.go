package index

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
)

func TestSearchUnderstandsWhatPeopleType(t *testing.T) {
	s := newStore(t,
		Page{Title: "Café", Text: "Call foo.bar() from C++ or not"},
		Page{Title: "Bar", Text: "foo, then the user in C"},
		Page{Title: "旅行", Text: "東京都に行きます。한국어를 배웁니다"},
		Page{Text: "北京。都市 " + strings.Repeat("long", 100)},
		Page{Text: "كتـــاب علي"},
	)
	for query, want := range map[string]string{
		"CAFE": "1", "caf*": "1", "caf": "", "bar foo": "2 1", `"foo bar"`: "1", "foo.bar()": "1", `"foo b"*`: "1",
		`"bar foo"`: "", "foo -call": "2", `foo -"foo bar" -nothing`: "2", "foo -caf*": "2", "-foo": "", "foo -foo": "",
		"c++": "1", "c": "2", "OR NOT": "1", `"`: "", `"foo bar`: "1", "'; --": "", "*": "", "": "", "title:foo": "",
		"京都": "3", "京": "4 3", "旅": "3", "한국": "3", "都東": "", "foo\x00then": "2", "\xffh*": "",
		"how do I call foo": "1", "the": "2", `"the" foo`: "2", "user's foo": "2", "كتاب": "5", "کتاب علی": "5",
		strings.Repeat("long", 100): "4",
	} {
		assert.Equal(t, want, s.find(query), "%q", query)
	}
}

func TestWordFormsFollowThePagesLanguage(t *testing.T) {
	s := newStore(t,
		Page{Text: "running queues"},
		Page{Text: "running Häuser", Outline: inLanguage("de-AT")},
		Page{Text: "una información", Outline: inLanguage("es")},
		Page{Text: "красный дом", Outline: inLanguage("ru")},
		Page{Text: "queues", Outline: inLanguage("ja")},
		Page{Text: "run queue"},
	)
	for query, want := range map[string]string{
		"run": "6 1", "queue": "6 1", "haus": "2", "informaciones": "3", "красная": "4", "дома красной": "4",
		`"run"`: "6", `"run queues"`: "", "run -queue": "1",
	} {
		assert.Equal(t, want, s.find(query), "%q", query)
	}
}

func TestTyposAreMendedAndReported(t *testing.T) {
	s := newStore(t,
		Page{Text: "dictionary os.listdir cart place e1234 привет"},
		Page{Text: "card dict"},
		Page{Text: "card"},
		Page{Text: "carp withdrawn"},
	)
	s.commit(map[int64]*Page{4: nil})
	for query, want := range map[string]string{
		"Dictonary": "dictionary", "dictionarry": "dictionary", "dictoinary": "dictionary", "xictionary": "dictionary",
		"ictionary": "dictionary", "прривет": "привет", "os.lisdir()": "os.listdir()", "carp": "card", "crat": "cart", "plcae": "place", "lpace": "place",
		`The "cart" dictonary -dicct`: `The "cart" dictionary -dicct`,

		// These stay as they are.
		"cart": "", "carts": "", `"dictonary"`: "", "dictonary*": "", "dctonary": "", "crd": "", "e1235": "",
		"withdrawm": "", "dictonary card": "",
	} {
		results := s.search(search.Request{Query: query})
		assert.Equal(t, want, results.Corrected, "%q", query)
		assert.Equal(t, want != "" || strings.HasPrefix(query, "cart"), results.Total > 0, "%q", query)
	}
}

func TestAWordFindsThePagesThatWriteItInTwoParts(t *testing.T) {
	s := newStore(t,
		Page{Text: "Don’t send e-mails"},
		Page{Text: "don mail, e mail"},
		Page{Text: "read-only"},
		Page{Text: "readonly"},
	)
	for query, want := range map[string]string{
		"dont": "1", "email": "1", "readonly": "4 3", `"readonly"`: "4", "read -readonly": "3", "emai*": "",
	} {
		assert.Equal(t, want, s.find(query), "%q", query)
		assert.Empty(t, s.search(search.Request{Query: query}).Corrected, "%q", query)
	}
	assert.Equal(t, "[Don’t] send [e-mails]", marked(t, "dont email", "Don’t send e-mails"))
	assert.Contains(t, marked(t, "email", filler(wordsPerOffset-1)+"e-mail"), "[e-mail]")
	assert.Equal(t, "E-mail", firstHit(t, "email", withSections("an e-mail", "E-mail", " text")).Heading)
}

func TestAMissingSpaceIsATypo(t *testing.T) {
	s := newStore(t,
		Page{Text: "a hash map, time out, connect on, connection, file system, a count, for at, log in"},
		Page{Text: "timeous account format, log in, map hash"},
		Page{Text: "timeous account format, logic"},
	)
	for query, want := range map[string]string{
		"HashMap": `"hash map"`, "timeout": `"time out"`, "acount": "account", "forat": "format", "login": `"log in"`, "connecton": "connection", "filesystem": `"file system"`,
		"hashlog": "", "a.hashmap": "",
	} {
		assert.Equal(t, want, s.search(search.Request{Query: query}).Corrected, "%q", query)
	}
}

func TestARunWithoutSpacesFindsItsParts(t *testing.T) {
	s := newStore(t,
		Page{Title: "管理パッケージ", Text: "パッケージの管理 Apache モジュール"},
		Page{Text: filler(100) + "パッケージ管理"},
		Page{Text: "如何使用：安装一个软件包。安装软件。"},
		Page{Text: "任何安排，力量，学子"},
		Page{Text: "エラー コメント ファイルのシステム"},
	)
	for query, want := range map[string]string{
		"パッケージ管理": "2 1", `"パッケージ管理"`: "2", "パッケージ -パッケージ管理": "1", "パッケージを管理する": "1 2", "apacheの管理": "1",
		"如何安装软件包": "3", "怎么安装软件": "3", "软件，安装": "3", `"如何安装"`: "", "ファイルシステム": "5", "ファイルシステムエラー": "5",
		"量子力学": "", "ラーコメント": "", "パッケージ削除": "", "管理 です、ます": "",
	} {
		assert.Equal(t, want, s.find(query), "%q", query)
	}
	assert.Equal(t, "apacheの管理", s.search(search.Request{Query: "apahceの管理"}).Corrected)
	assert.Equal(t, "[パッケージ]の[管理]", marked(t, "パッケージ管理", "パッケージの管理"))
}

func TestAnExclusionIsAnOptionIfPagesWriteItSo(t *testing.T) {
	s := newStore(t,
		Page{Title: "ls(1)", Text: "ls lists files. Options: -l, [-a]. Like tar -z. Try java -jar or find . -name"},
		Page{Title: "Tutorial", Text: "rm -rf a map tree, map-tree, map --tree or map: -tree, and gcc -c, -x or −1"},
		Page{Title: "l", Text: "ls l, a map c, a tutorial"},
		Page{Title: "Tutorial for ls", Text: "[-q]"},
	)
	for query, want := range map[string]struct{ corrected, hits string }{
		"ls -l":            {`ls "-l"`, "1 3"},
		"ls -a files -z":   {`ls "-a" files "-z"`, "1"},
		"ls -l -a -map":    {`ls "-l" "-a" -map`, "1"},
		"ls -l files -l":   {`ls "-l" files "-l"`, "1"},
		"rm -rf":           {`rm "-rf"`, "2"},
		"find -name":       {`find "-name"`, "1"},
		"java -jar fiiles": {`java "-jar" files`, "1"},
		`"-l"`:             {"", "1 3"},
		`"-tutorial" map`:  {"", "2 3"},

		// These stay exclusions.
		"map -tree": {"", "3"}, "map -x": {"", "3"}, "map -l": {"", "2"}, "map -1": {"", "3"}, "files -jar": {},
		"tutorial -c": {"", "4"}, "tutorial -map -q": {}, `files -"a"`: {}, "-l files": {}, "ls -l tree": {},
	} {
		assert.Equal(t, want.corrected, s.search(search.Request{Query: query}).Corrected, "%q", query)
		assert.Equal(t, want.hits, s.find(query), "%q", query)
	}
}

func TestAnUnfinishedWordIsAPrefixBeforeItIsATypo(t *testing.T) {
	s := newStore(t, Page{Text: "dictionary x y z"}, Page{Text: "dict"})
	for query, want := range map[string]string{"dicti": "dicti*", "x y z dicti": "x y z dicti*", "dicti ": "dict ", "dict": "", "dictx": "dict", `"dicti"`: ""} {
		assert.Equal(t, want, s.search(search.Request{Query: query, Typing: true}).Corrected, "%q", query)
	}
}

func TestOnlyALongQueryMayLackAWord(t *testing.T) {
	s := newStore(t, Page{Text: "red green blue"}, Page{Text: "red green blue black"}, Page{Text: "white"})
	for query, want := range map[string]string{
		"red green white": "", "red green blue black": "2 1", `red green blue "black"`: "2", "red green black white": "2",
		"is red or is green white": "1 2", "what is the red white": "",
	} {
		assert.Equal(t, want, s.find(query), "%q", query)
	}
	for id := range int64(enoughMatches - 1) {
		s.commit(map[int64]*Page{10 + id: {Text: fmt.Sprint("red green blue black ", id)}})
	}
	assert.Equal(t, enoughMatches, s.search(search.Request{Query: "red green blue black"}).Total)
}

func TestFilters(t *testing.T) {
	s := newStore(t,
		Page{URL: "https://xn--bcher-kva.example/caf%C3%A9/a", Text: "word a", Outline: inLanguage("en-GB")},
		Page{URL: "https://[::1]:80/docs/b", Text: "word b", Outline: inLanguage("eng")},
		Page{URL: "file:///srv/site/docs/c", Text: "word c", Outline: search.Outline{Root: "file:///srv/site/"}.Pack()},
	)
	for req, want := range map[search.Request]string{
		{Host: "Bücher.example"}: "a", {Host: "XN--bcher-kva.example"}: "a", {Host: "[::1]:80"}: "b", {Host: "[::1]"}: "", {Host: "\xff"}: "",
		{Path: "/café/"}: "a", {Path: "/caf%c3%a9"}: "a", {Path: "docs"}: "bc", {Path: "/srv/"}: "c", {Path: "/"}: "abc", {Path: "/%"}: "",
		{Path: "https://[::1]:80/docs/"}: "b", {Path: "/docs", Lang: "eng"}: "b",
		{Lang: "en"}: "a", {Lang: "EN_gb"}: "a", {Lang: "en-US"}: "",
	} {
		req.Query = "word"
		var got string
		for _, hit := range s.search(req).Hits {
			got += hit.URL[len(hit.URL)-1:]
		}
		assert.Equal(t, want, got, "%+v", req)
	}
}

func TestTheCanonicalOnlyChoosesAmongDuplicates(t *testing.T) {
	s := newStore(t,
		Page{Text: "same", Canonical: urlOf(2)},
		Page{Text: "same", Canonical: urlOf(2)},
		Page{Text: "other", Canonical: urlOf(2)},
		Page{Text: "same", URL: "http://mirror.example/4"},
	)
	assert.Equal(t, "2", s.find("same"))
	assert.Equal(t, "3", s.find("other"))
	assert.Equal(t, "http://mirror.example/4", s.ask(search.Request{Query: "same", Host: "mirror.example"}))

	hosts, err := s.index.Hosts(t.Context(), s)
	require.NoError(t, err)
	assert.Equal(t, []search.Host{{Name: "example.org", Pages: 2}, {Name: "mirror.example", Pages: 1}}, hosts)
	for page, want := range map[int64]int64{1: 2, 2: 2, 3: 3, 4: 2, 5: 0} {
		shown, ok, err := s.index.ShownFor(t.Context(), s, page)
		require.NoError(t, err)
		assert.Equal(t, want, shown)
		assert.Equal(t, want != 0, ok)
	}

	s.commit(map[int64]*Page{2: nil, 4: nil})
	assert.Equal(t, "1", s.find("same"))
}

func filler(words int) string { return strings.Repeat(" lorem", words) + " " }

func TestRanking(t *testing.T) {
	mostlyLinks := search.Outline{LinkBytes: 12}.Pack()
	for name, c := range map[string]struct {
		query         string
		worse, better Page
	}{
		"more often":    {"fox", Page{Text: "fox" + filler(9)}, Page{Text: "fox fox" + filler(8)}},
		"shorter":       {"fox", Page{Text: "fox" + filler(100)}, Page{Text: "fox" + filler(10)}},
		"rarer":         {"fox lorem", Page{Text: "fox lorem lorem"}, Page{Text: "fox fox lorem"}},
		"same form":     {"fox", Page{Text: "foxes"}, Page{Text: "fox"}},
		"side by side":  {"red fox", Page{Text: "red" + filler(9) + "fox"}, Page{Text: "red fox" + filler(9)}},
		"fewer links":   {"fox", Page{Text: "fox fox x", Outline: mostlyLinks}, Page{Text: "fox y z"}},
		"in the title":  {"fox", Page{Title: "Dogs", Text: strings.Repeat("fox ", 50)}, Page{Title: "The quick brown fox", Text: filler(50)}},
		"whole name":    {"map", Page{Title: "Uses of Map | Docs", Text: "map map map"}, Page{Title: "Map | The Long Docs", Text: "map"}},
		"numbered":      {"index types", Page{Title: "Index Types Too", Text: "index types"}, Page{Title: "11.2. Index Types"}},
		"chapter":       {"indexes", Page{Title: "GIN Indexes", Text: "indexes"}, Page{Title: "Chapter 11. Indexes"}},
		"stop words":    {"with queries", Page{Title: "Queries", Text: "queries"}, Page{Title: "WITH Queries"}},
		"possessive":    {"user's guide", Page{Title: "User Guide", Text: "user's guide"}, Page{Title: "User’s Guide"}},
		"shorter title": {"map", Page{Title: "Docs | Uses of Map", Text: "map"}, Page{Title: "Docs | Map", Text: "map"}},
		"run together":  {"hash map", Page{Text: "hash map hash map"}, Page{Title: "HashMap", Text: "a hash for a map"}},
		"definition":    {"os.listdir", Page{Text: strings.Repeat("os.listdir ", 9)}, withSections(filler(200), "os.listdir(path='.')", filler(200))},
	} {
		assert.Equal(t, "2 1", newStore(t, c.worse, c.better, Page{Text: filler(10)}).find(c.query), name)
	}
}

func linksTo(id int64, text string) *Page {
	return &Page{Links: slices.Values([]Link{{URL: urlOf(id) + "/index.html", Text: text}})}
}

func TestTheTextOfALinkCountsWhileItsPageHasIt(t *testing.T) {
	s := newStore(t, Page{Text: "red fox fox"}, Page{Text: "a red fox"})
	require.Equal(t, "1 2", s.find("red fox"))
	s.commit(map[int64]*Page{3: linksTo(2, "Red Fox"), 4: linksTo(2, "wolf")})
	assert.Equal(t, "2 1", s.find("red fox"))
	assert.Empty(t, s.find("wolf"), "a link makes no page match")
	s.commit(map[int64]*Page{3: linksTo(2, "Next")})
	assert.Equal(t, "1 2", s.find("red fox"))
}

func TestAPageSearchedByItsOwnNameIsFirst(t *testing.T) {
	rival := withSections("", "Step by step", strings.Repeat(" step by step", 50))
	rival.Title = "Steps by step"
	s := newStore(t, rival, Page{Title: "Step by Step | Site", Text: filler(900), Outline: search.Outline{LinkBytes: 5000}.Pack()})
	for id := range int64(30) {
		s.commit(map[int64]*Page{10 + id: linksTo(1, "Step by step")})
	}
	assert.Equal(t, "2 1", s.find("step by step"))
}

func TestPagesOfResultsFitTogether(t *testing.T) {
	var pages []Page
	for id := range 50 { // with many ties
		pages = append(pages, Page{Text: fmt.Sprint(id, strings.Repeat(" red", 1+id%4), filler(id%3), "fox")})
	}
	s := newStore(t, pages...)
	for _, query := range []string{"red", "red fox"} {
		var parts []string
		for offset := 0; offset < 50; offset += 7 {
			parts = append(parts, s.ask(search.Request{Query: query, Limit: 7, Offset: offset}))
		}
		assert.Equal(t, s.ask(search.Request{Query: query, Limit: math.MaxInt}), strings.Join(parts, " "))
	}
	past := s.search(search.Request{Query: "red", Limit: math.MaxInt, Offset: math.MaxInt})
	assert.Equal(t, search.Results{Total: 50, Hits: []search.Hit{}}, past)
}

func TestLongestQueriesAreAnswered(t *testing.T) {
	var words []string
	for i := range 400 {
		words = append(words, fmt.Sprint(i))
	}
	s := newStore(t, Page{Title: "x", Text: strings.Join(words, " ")})
	assert.Equal(t, "1", s.find(strings.Join(words, " ")))
	assert.Equal(t, "1", s.find(strings.Join(words, ".")))
	assert.Empty(t, s.find("x -"+strings.Join(words, " -")))
	_, err := s.index.Search(t.Context(), s, search.Request{Query: strings.Repeat("x ", search.MaxQueryBytes)})
	assert.ErrorIs(t, err, search.ErrBadRequest)
}

func TestSearchStopsWhenItsContextEnds(t *testing.T) {
	s := newStore(t, Page{Text: "word"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.index.Search(ctx, s, search.Request{Query: "word"})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestOnlyDifferentWordsCountTowardsTheVocabulary(t *testing.T) {
	var text strings.Builder
	for i := range MaxVocabulary {
		fmt.Fprintf(&text, "w%d,", i)
	}
	assert.False(t, Analyze(Page{Text: text.String() + "w1"}).Truncated)
	assert.True(t, Analyze(Page{Text: text.String() + "w1 new w2"}).Truncated)
}
