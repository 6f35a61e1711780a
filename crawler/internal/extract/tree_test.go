package extract

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

var (
	documentation = flag.String("documentation", "", "compare with the tree parser on every page under this `directory`")
	randomPages   = flag.Int("pages", 5000, "how many random pages to compare with the tree parser")
)

// A twin reads a page the slow and obvious way, from the tree that a browser builds.
type twin struct {
	text    strings.Builder
	anchors []string
}

func readTree(t *testing.T, page string) *twin {
	t.Helper()
	root, err := html.ParseWithOptions(strings.NewReader(page), html.ParseOptionEnableScripting(false))
	require.NoError(t, err)
	var w twin
	w.walk(root, true)
	return &w
}

func attributeOf(n *html.Node, name string) (string, bool) {
	i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
	if i < 0 {
		return "", false
	}
	return n.Attr[i].Val, true
}

func (w *twin) walk(n *html.Node, shown bool) {
	if n.Type == html.TextNode && shown {
		w.text.WriteString(n.Data)
	}
	if id, _ := attributeOf(n, "id"); id != "" {
		w.anchors = append(w.anchors, id)
	}
	if name, _ := attributeOf(n, "name"); name != "" && n.Data == "a" {
		w.anchors = append(w.anchors, name)
	}
	if n.Type == html.ElementNode && n.Data == "template" && n.Namespace == "" {
		return
	}
	shown = shown && (n.Type != html.ElementNode || isContent(n))
	for child := range n.ChildNodes() {
		w.walk(child, shown)
	}
}

func isContent(n *html.Node) bool {
	among := func(names string) bool { return slices.Contains(strings.Fields(names), n.Data) }
	if n.Namespace != "" {
		return !among("title desc metadata script style annotation annotation-xml")
	}
	hidden, isHidden := attributeOf(n, "hidden")
	_, open := attributeOf(n, "open")
	_, data := attributeOf(n, "data")
	role, _ := attributeOf(n, "role")
	class, _ := attributeOf(n, "class")
	id, _ := attributeOf(n, "id")
	concealed := among("script style title iframe noembed noframes audio video canvas datalist rp nav footer") ||
		isHidden && hidden != "until-found" || n.Data == "dialog" && !open || n.Data == "object" && data ||
		role == "navigation" || role == "contentinfo" || role == "doc-toc" ||
		n.Data == "div" && (id == "footer" || class == "navheader" || class == "navfooter" || slices.Contains(strings.Fields(class), "footer"))
	return !concealed
}

var tagSoup = strings.Fields(`div div p p span span b i a li ul dl dt dd h1 h2 table tr td tbody caption form button
	select option optgroup ruby rt rp nav footer main section dialog details video canvas object my-tag label
	template noscript svg math title desc metadata foreignObject g mi br hr input textarea style pre`)

// soup makes a page of misnested tags from choices, with a different word after each.
func soup(choices []byte) string {
	page := "<!doctype html><body>"
	for i := 0; i+1 < min(len(choices), 200); i += 2 {
		form := []string{"<%s>", "<%s>", "<%s hidden>", "<%s hidden>", "</%s>", "</%s>", "</%s>", "<%s role=navigation>", "<%s/>", "<%s id=i href=#i>"}
		page += fmt.Sprintf(form[int(choices[i])%len(form)], tagSoup[int(choices[i+1])%len(tagSoup)])
		if choices[i] < 200 {
			page += fmt.Sprintf(" w%d. ", i)
		}
	}
	return page
}

func requireSectionsNest(t *testing.T, page Page) {
	t.Helper()
	sections := page.Outline.Sections
	for i, s := range sections {
		require.Contains(t, page.Text[s.Start:s.End], s.Heading)
		for _, earlier := range sections[:i] {
			require.True(t, earlier.End <= s.Start || earlier.Start <= s.Start && s.End <= earlier.End, "%v overlaps %v", earlier, s)
		}
	}
}

func requireNothingShownIsLost(t *testing.T, page string) {
	t.Helper()
	got := read(page)
	requireSectionsNest(t, got)
	for word := range strings.FieldsSeq(readTree(t, page).text.String()) {
		if strings.HasPrefix(word, "w") && !strings.Contains(got.Text, word) {
			require.Failf(t, "a word that a browser shows is lost", "%s in %s", word, page)
		}
	}
}

func TestMisnestedMarkupHidesNothingThatABrowserShows(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range *randomPages {
		choices := make([]byte, 4+i%12)
		_, _ = random.Read(choices) // it never fails
		requireNothingShownIsLost(t, soup(choices))
	}
}

func FuzzMisnestedMarkup(f *testing.F) {
	f.Add([]byte{2, 0, 0, 2, 4, 0})
	f.Fuzz(func(t *testing.T, choices []byte) { requireNothingShownIsLost(t, soup(choices)) })
}

func TestDocumentationReadsAsItsTree(t *testing.T) {
	if *documentation == "" {
		t.Skip("give -documentation a directory, such as /usr/share/doc")
	}
	// Where words part is tested elsewhere, and permalinks are dropped on purpose.
	letters := func(text string) string {
		return strings.Map(func(c rune) rune {
			if c <= ' ' || c > '~' && c < 'À' || strings.ContainsRune("#\u200b\uf0c1🔗", c) {
				return -1
			}
			return c
		}, text)
	}
	pages := 0
	require.NoError(t, filepath.WalkDir(*documentation, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".html" {
			return err
		}
		body, err := os.ReadFile(path)
		source := Source{URL: origin + "/", ContentType: "text/html", Body: body}
		want, got := readTree(t, string(Decode(body, source.ContentType))), checker.Page(source, Full)
		if a, b := letters(want.text.String()), letters(got.Text); a != b {
			i := 0
			for i < min(len(a), len(b)) && a[i] == b[i] {
				i++
			}
			t.Errorf("%s has %.60q, not %.60q", path, b[i:], a[i:])
		}
		distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
		quick := checker.Page(source, LinksOnly)
		assert.True(t, slices.Equal(distinct(want.anchors), distinct(slices.Collect(quick.Anchors.All()))), "the anchors of %s", path)
		assert.True(t, slices.Equal(got.Links, quick.Links), "the links of %s", path)
		pages++
		return err
	}))
	require.Positive(t, pages)
	t.Log(pages, "pages")
}
