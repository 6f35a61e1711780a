package extract

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
)

func assertTexts(t *testing.T, wants map[string]string) {
	t.Helper()
	for body, want := range wants {
		assert.Equal(t, want, read(body).Text, "%.200s", body)
	}
}

func TestNavigationAndFootersAreNotText(t *testing.T) {
	assertTexts(t, map[string]string{
		"a<nav>x<nav>x</nav>x</nav>b<footer><p>x</footer>":             "a b",
		`<div role="Navigation menu"><div>x</div>x</div>a`:             "a",
		"<ul><li role=navigation>x<li>a</ul><p role=contentinfo>x":     "a",
		`a<div class="wide footer">x</div><div id=navheader>x</div>`:   "a",
		`<div class=has-footer>a</div><header>b</header><aside>c`:      "a b c",
		"<nav><h2>x</h2></nav><div role=search>a</div><nav hidden>x":   "a",
		"<div><nav>x</nav>a<div role=navigation>x</div></div><p>b</p>": "a b",
	})
	page := read(`<nav><a href=a>x</a></nav><div hidden><a href=b>x</a></div>`)
	assert.Equal(t, []string{origin + "/d/a", origin + "/d/b"}, page.Links)
}

func TestNavigationThatIsNeverClosedHidesNothing(t *testing.T) {
	assertTexts(t, map[string]string{
		"<nav>a<p>b":                    "a b",
		"<div><nav>a<p>b</div>c":        "a b c",
		"<nav>a<p>b<nav>x</nav>":        "a b",
		"<footer>a<article>b</article>": "a b",
		"<nav>a<main>b</main></nav>":    "a b",
		"<object data=x>a<p>b":          "a b",
		"<div>a<div role=navigation>b<div>c</div></div><footer>x</footer>": "a b c",
	})
}

func TestWhatABrowserDoesNotShowIsNotText(t *testing.T) {
	assertTexts(t, map[string]string{
		"a<span hidden>x</span>b<div HIDDEN=hidden><div>x</div>x</div>c":                                           "ab c",
		"<dialog>x</dialog><dialog open>a</dialog>":                                                                "a",
		"<details><summary>a</summary>b</details>":                                                                 "a b",
		"<div hidden=Until-Found>a</div><p aria-hidden=true>b":                                                     "a b",
		"<video><source src=s>x</video><audio>x</audio>a":                                                          "a",
		"<object data=d>x</object><canvas>x</canvas><object>a</object>":                                            "a",
		"<svg><title>x</title><desc>x</desc><metadata><dc:a>x</dc:a></metadata><text>a</text><text>b</text></svg>": "a b",
		"<svg><style>x</style><foreignObject><p>a<p hidden>x</p></foreignObject></svg>b":                           "a b",
		"<math><semantics><mi>a</mi><annotation>x</annotation></semantics></math>":                                 "a",
		"<datalist><option>x</datalist><select><option hidden>x<option>a</select>":                                 "a",
		"<template shadowrootmode=open>a</template>":                                                               "a",
		"<body hidden><input hidden><img hidden>a":                                                                 "a",
	})
}

func TestAHiddenElementEndsWhereItDoesInABrowser(t *testing.T) {
	assertTexts(t, map[string]string{
		"<p hidden>x<p>a":                         "a",
		"<p hidden>x<h2>a":                        "a",
		"<ul><li hidden>x<ul><li>x</ul><li>a":     "a",
		"<dl><dt hidden>x<dd>a":                   "a",
		"<table><tr hidden><td>x<tr><td>a":        "a",
		"<table><td><div hidden>x<td>a":           "a",
		"<div><span hidden>x</div>a":              "a",
		"<b><span hidden>x</b>a":                  "a",
		"<a hidden>x<a>a":                         "a",
		"<h2 hidden>x</h3>a":                      "a",
		"<svg><metadata>x<p>a":                    "a",
		"<div><svg><g></div><script/>x</script>a": "a",
		"<table hidden>a":                         "a",
		"<div>" + strings.Repeat("<i>", maxDepth) + "<span hidden></div>a": "a",
	})
}

func TestRubyReadingsPartNoWord(t *testing.T) {
	assertTexts(t, map[string]string{
		"<ruby>東<rt>とう</rt>京<rt>きょう</rt></ruby>":                      "東京 とうきょう",
		"<p><ruby>東<rt>とう</ruby><ruby>京<rp>(<rt>きょう<rp>)</ruby>都<p>次": "東京都 とうきょう 次",
		"<ruby>食<rt>た</rt></ruby>べる<ruby>物<rt>もの</rt></ruby>":         "食べる物 た もの",
	})
}

func TestReadingsAreNotCopiedWithoutEnd(t *testing.T) {
	reading := strings.Repeat("x", 1<<20)
	var s scanner
	s.scan([]byte("<rt>"+reading+"</rt>"+strings.Repeat("<rt><br></rt>", 100)), task{reading: true})
	assert.Equal(t, reading, s.reader.text.String())
	assert.Less(t, len(s.reader.readings), 2*len(reading))
}

func sectionsOf(page Page) string {
	var list []string
	for _, s := range page.Outline.Sections {
		list = append(list, fmt.Sprintf("#%s %s [%s]", s.Anchor, s.Heading, strings.TrimSpace(page.Text[s.Start:s.End])))
	}
	return strings.Join(list, ", ")
}

func TestSectionsTakeTheAnchorThatLeadsToThem(t *testing.T) {
	for name, body := range map[string]string{
		"Sphinx":       `<section id=s><span id=label></span> <h2>H<a class=headerlink href="#s">¶</a></h2>t</section>`,
		"DocBook":      `<div class=sect2 id=s><div class=titlepage><div><h3>H <a id=id-1.2 class=indexterm></a></h3></div></div>t</div>`,
		"DocBook 4":    `<div id=content><h2><a id=s></a>H</h2>t</div>`,
		"Javadoc":      `<li><section class=detail id=s><h3>H</h3>t</section>`,
		"Javadoc 8":    `<div id=all><a name=s><!-- --></a><ul><li><h4>H</h4>t</ul></div>`,
		"MkDocs":       `<main id=main><h2 id=s>H<a class=headerlink href="#s">&para;</a></h2>t`,
		"Hugo":         `<h2 id=s><a href="#s">#</a>H</h2>t`,
		"mdBook":       `<h2 id=s><a href="#s">H</a></h2>t`,
		"by hand":      `<h2><a name=s>H</a></h2>t`,
		"after an end": `<div id=empty></div><span id=s></span><h2>H</h2>t`,
	} {
		assert.Equal(t, "#s H [H t]", sectionsOf(read(body)), name)
	}
	assert.Equal(t, "# H [H]", sectionsOf(read(`<div id=far>text<h2>H</h2></div><nav><h2 id=n>x</h2></nav>`)))
}

func TestSectionsNest(t *testing.T) {
	for body, want := range map[string]string{
		"<h1>A</h1>a<h2>B</h2>b<h3>C</h3>c<h2>D</h2>d":               "# A [A a B b C c D d], # B [B b C c], # C [C c], # D [D d]",
		"<section><h2>A</h2>a</section>z":                            "# A [A a]",
		"<h2>A</h2><dl><dt id=b>B<dd>b<dt>C<dd>c</dl>z":              "# A [A B b C c z], #b B [B b]",
		"<dl id=list><dt>A<dt id=b>B<dt>C<dd>c</dl>":                 "#b B [B C c]",
		"<dl><dt id=a>A<dd><dl><dt id=b>B<dd>b</dl>a<dt id=c>C</dl>": "#a A [A B b a], #b B [B b], #c C [C]",
	} {
		assert.Equal(t, want, sectionsOf(read(body)), body)
	}
	assert.Len(t, read("<h1>" + strings.Repeat("é", 1000)).Outline.Sections[0].Heading, maxHeadingBytes)
}

func TestTheLanguageIsTheFirstDeclared(t *testing.T) {
	for body, want := range map[string]string{
		`<html lang=" pt_BR "><body lang=en>`:                 "pt-br",
		`<html xml:lang=de>`:                                  "de",
		`<meta http-equiv=Content-Language content="fi, sv">`: "fi",
		`<html lang="{{ lang }}"><p lang=en>`:                 "fr-ca",
	} {
		source := served("text/html", body)
		source.Language = "fr-CA"
		assert.Equal(t, want, extractor.Page(source, Full).Outline.Language, body)
	}
}

func TestOnlyTheContentsLinksHaveTextForSearch(t *testing.T) {
	const body = `<nav><a href=a>menu</a></nav><a href=a>one</a> <a href=a>o<i hidden>x</i>ne</a> <a href=a#f>one</a> <a href=b><img alt=two></a> <a href=#f>self</a>`
	page := read(body)
	assert.Equal(t, []string{"a a ", "a a one", "a a#f one", "a b two", "a #f "}, referencesOf(page))
	assert.Equal(t, len("oneoneoneself"), page.Outline.LinkBytes)
	assert.Equal(t, []string{"a a ", "a b ", "a #f "}, referencesOf(extractor.Page(served("text/html", body), LinksOnly)))
	assert.Equal(t, store.NavigationLink+" a menu", referencesOf(checker.Page(served("text/html", body), Full))[0])
}

func TestASelectorNarrowsTheTextButNotTheLinks(t *testing.T) {
	selector, err := ParseSelector("#page > .text, td.note")
	require.NoError(t, err)
	narrow := Extractor{Content: selector}
	page := narrow.Page(served("text/html", `<html lang=de><title>T</title><h1>x</h1><a href=a>x</a>
		<div id=page><span class=text><h2>H</h2><a href=b>a</a><nav>x</nav></span><span class=text>b</span>
		<p class=text hidden>x</p><footer class=text>c</footer></div><table><td class=note>d<td>x</table>`), Full)
	assert.Equal(t, "H a b c d", page.Text)
	assert.Equal(t, "#page H [H a b c d]", sectionsOf(page))
	assert.Equal(t, []string{"a a ", "a b ", "a b a"}, referencesOf(page))
	assert.Equal(t, []any{"T", "de", false}, []any{page.Title, page.Outline.Language, page.Unselected})

	for _, body := range []string{"all", strings.Repeat("<div>", 2*maxDepth) + "all"} {
		page = narrow.Page(served("text/html", body), Full)
		assert.Equal(t, "all", page.Text)
		assert.True(t, page.Unselected)
	}
}

func TestABadSelectorIsNamed(t *testing.T) {
	for _, css := range []string{"", "div >", "[x", "p::before"} {
		_, err := ParseSelector(css)
		assert.ErrorContains(t, err, fmt.Sprintf("%q is not a CSS selector", css))
	}
}

func TestAStubThatRefreshesAtOnceIsARedirect(t *testing.T) {
	const refresh = `<meta http-equiv=refresh content="0; url=new#part">`
	for body, isStub := range map[string]bool{
		refresh: true,
		refresh + `<nav>` + strings.Repeat("menu ", 200) + `</nav>Moved <a href=new>here</a>.`: true,
		`<noscript>` + refresh + `</noscript><a href="new#part">Moved</a>`:                     true,
		`<noscript>` + refresh + `</noscript>An article.`:                                      false,
		refresh + strings.Repeat("An article. ", 50):                                           false,
		`<meta http-equiv=refresh content="5; url=new">`:                                       false,
		`<meta http-equiv=refresh content="0; url=p#self">`:                                    false,
	} {
		for _, mode := range []Mode{Full, LinksOnly} {
			assert.Equal(t, isStub, extractor.Page(served("text/html", body), mode).Redirect == origin+"/d/new", "%.200s", body)
		}
	}
	source := served("text/html", "<base href=/other/>Moved.")
	source.Refresh = "0;url=new"
	assert.Equal(t, origin+"/d/new", extractor.Page(source, LinksOnly).Redirect)
}
