package extract

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/store"
)

var checker = Extractor{Check: true}

func check(body string) Page { return checker.Page(served("text/html", body), LinksOnly) }

func referencesOf(page Page) (list []string) {
	for r := range page.References.All() {
		list = append(list, r.Element+" "+r.Href+" "+r.Text)
	}
	return list
}

func hrefsOf(page Page) string {
	var hrefs []string
	for r := range page.References.All() {
		hrefs = append(hrefs, r.Href)
	}
	return strings.Join(hrefs, " ")
}

func TestACheckCoversWhatABrowserLoads(t *testing.T) {
	for body, want := range map[string]string{
		`<picture><source srcset="a 2x"><img src="b" srcset="c 1w,d"></picture>`:           "a b c d",
		`<img srcset=" ,a,b, c,, d (x, y) 1x,data:x,y 2x, e">`:                             "a,b c d e",
		`<video src="a" poster="b"><source src="c"><track src="d"></video><audio src="e">`: "a b c d e",
		`<object data="a"></object><embed src="b"><script src="c"></script>`:               "a b c",
		`<input type=IMAGE src=a><input src=x><td background=b><body background="c">`:      "a b c",
		`<link rel="Shortcut Icon" href=a><link rel=stylesheet href=b>`:                    "a b",
		`<link rel=preload as=image imagesrcset="a 1x, b 2x">`:                             "a b",
		`<svg><use href="a#i"/><use href="#i"/><image xlink:href=b /><a href=c /></svg>`:   "a#i b c",
		`<p style="background: url(&quot;a&quot;)"><style>p{background:URL(b)}</style>`:    "a b",
		`<svg><style><![CDATA[p{fill:url(a)}]]></style></svg><noscript><img src=b>`:        "a b",
		`<link rel=preconnect href=x><link rel=canonical href=x><form action=x>`:           "",
		`<img src=""><img src="DATA:,x"><a href="mailto:x"><a href="javascript:x">`:        "",
		`<template><img src=x></template><!-- <img src=x> --><div src=x data=x>`:           "",
	} {
		assert.Equal(t, want, hrefsOf(check(body)), body)
		assert.Equal(t, check(body).Links, checker.Page(served("text/html", body), Full).Links, body)
	}
	assert.Empty(t, read(`<img src=a id=b><style>@import "c"</style>`).Links)
}

func TestAStyleSheetLoadsItsURLs(t *testing.T) {
	for css, want := range map[string]string{
		`@import "a"; @IMPORT url(b) supports(c: url(x)); p { b: url( 'c' ), url("d") }`: "a b c d",
		`/* url(x) */ p { content: "url(x)"; b: url(#x), url(), url(data:,x) }`:          "",
		`@namespace svg url(http://x.test/); @font-face { src: url(a) format("x") }`:     "a",
		`p { b: -webkit-image-set("a" 1x type("x"), url(b) 2x); content: "x" }`:          "a b",
		`@media (width > 1px) { p { b: url(a\)\2e b) } }`:                                "a).b",
	} {
		assert.Equal(t, want, hrefsOf(checker.StyleSheet(served("text/css", css))), css)
	}
	assert.Equal(t, []string{origin + "/i.png"}, checker.StyleSheet(served("text/css", "p{b:url(../i.png)}")).Links)
}

func TestAReferenceIsKeptAsWritten(t *testing.T) {
	page := check(`<a href="./a"> one <b>t</b>wo<p>three</a> x <a href="a">again</a> <a href="a#f"><img src=i alt="a  logo"></a>
		<a href="a#f">again</a> <a href="http://two words/">bad</a> <a href=long>` + strings.Repeat("é", 200))
	assert.Equal(t, []store.Reference{
		{Link: 0, Href: "./a", Text: "one two three", Element: "a"},
		{Link: 0, Href: "a#f", Text: "a logo", Element: "a"},
		{Link: 1, Href: "i", Text: "a logo", Element: "img"},
		{Link: store.Malformed, Href: "http://two words/", Text: "bad", Element: "a"},
		{Link: 2, Href: "long", Text: strings.Repeat("é", maxLinkText/2), Element: "a"},
	}, slices.Collect(page.References.All()))
}

func TestAnchorsAreIDsAndTheNamesOfLinks(t *testing.T) {
	const body = `<html id=a><p id="b&amp;c" name=x><a name=d id=d><A NAME=E><svg id=f></svg><p id=""><p hidden id="g">
		<template id=h><p id=x></template><!-- <p id=x> --><p data-id="x">`
	assert.Equal(t, []string{"a", "b&c", "d", "E", "f", "g", "h"}, slices.Collect(check(body).Anchors.All()))
	assert.Empty(t, read(body).Anchors)
}

func FuzzResources(f *testing.F) {
	f.Add(`@import "a"; p { b: image-set(url(b\29) 1x, 'c') } a 1x, b (c, d)`)
	f.Fuzz(func(t *testing.T, text string) {
		source := served("text/css", text)
		page := checker.StyleSheet(source)
		for r := range page.References.All() {
			assert.Less(t, r.Link, len(page.Links))
		}
		assert.Equal(t, text, string(source.Body))
		for url := range candidates([]byte(text)) {
			assert.NotEmpty(t, url)
			assert.NotContains(t, string(url), " ")
		}
	})
}
