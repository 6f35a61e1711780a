package extract

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/internal/robots"
)

const origin = "http://h.test"

var extractor = Extractor{Agent: "braid"}

func served(contentType, body string) Source {
	return Source{URL: origin + "/d/p", ContentType: contentType, Body: []byte(body)}
}

func read(body string) Page { return extractor.Page(served("text/html", body), Full) }

func TestTextIsWhatAReaderSees(t *testing.T) {
	for body, want := range map[string]string{
		"<td>a</td><td>b</td>":                        "a b",
		"<b>a</b>b<my-tag>c</my-tag><wbr>d":           "abcd",
		"a<BR/>b<Blockquote\n>c":                      "a b c",
		" a \r\n\t b&nbsp;&amp; c&shy;d ":             "a b & cd",
		"a\x1b[2Jb\x00c\u009bd":                       "a [2Jb c d",
		"<title>t</title><style>s</style>a<!-- c -->": "a",
		"<script>'<p>x'</script>a":                    "a",
		"<script/>x</script>a":                        "a",
		"a<template><p>x</template>b":                 "ab",
		"<noscript><p>a</p></noscript>":               "a",
		"<iframe><p>x</iframe>a":                      "a",
		"<textarea><p>&lt;</textarea>":                "<p><",
		"<svg><title/><text><![CDATA[a<b]]></svg>c":   "a<b c",
		"a < b": "a < b",
	} {
		assert.Equal(t, want, read(body).Text, body)
	}
}

func TestXHTMLHasEmptyElementsAndCDATA(t *testing.T) {
	page := extractor.Page(served("Application/XHTML+xml", `<script src="s"/><p><![CDATA[a > b &lt;]]></p>`), Full)
	assert.Equal(t, "a > b &lt;", page.Text)
}

func TestAFolderIsTheRootOfItsSite(t *testing.T) {
	const root = "file:///my%20site/"
	for body, want := range map[string]string{
		`<a href="/a.html#x">`:                   root + "a.html",
		`<a href=" /">`:                          root,
		`<a href="\b c:d?q">`:                    root + "b%20c:d?q",
		`<a href="a.html">`:                      root + "d/a.html",
		`<base href="/e/"><a href=a>`:            root + "e/a",
		`<a href="//h.test/a">`:                  "https://h.test/a",
		`<base href=http://h.test/e><a href=/a>`: "http://h.test/a",
	} {
		page := extractor.Page(Source{URL: root + "d/p.html", Body: []byte(body), Root: root}, Full)
		assert.Equal(t, []string{want}, page.Links, body)
	}
}

func TestTitleIsTheFirstInHTML(t *testing.T) {
	assert.Equal(t, "a <b> & c", read("<svg><title>icon</title></svg><title> a <b>\n&amp; c </title><title>x</title>").Title)
}

func TestLinksAreThoseABrowserWouldFollow(t *testing.T) {
	for body, want := range map[string]string{
		`<a href="a"><A class=x HREF=b><area href='c'><a href="a#x">`:              "/d/a /d/b /d/c",
		`<frameset><frame src=a><noframes><a href=b></noframes><iframe src=c>`:     "/d/a /d/b /d/c",
		`<a href=" a "><a href="?x&amp;y&copy=1"><a href="100%.html">`:             "/d/a /d/p?x&y&copy=1 /d/100%.html",
		`<a href=a><base target=x><base href="../e/"><base href=/f/>`:              "/e/a",
		`<base href="javascript:x"><a href=a href=b>`:                              "/d/a",
		`<meta http-equiv=Refresh content="0; URL='a b'x">`:                        "/d/a%20b",
		`<svg><a xlink:href="a"><text>x</text></a></svg>`:                          "/d/a",
		`<a title=' href="x"' href="a"><a id="i" data-href="x" href="b" href="x">`: "/d/a /d/b",
		`<meta content="3,b" http-equiv=refresh>`:                                  "/d/b",
		`<svg/><![CDATA[x]]><svg><style/></svg><a href=a>`:                         "/d/a",
		`<a ` + strings.Repeat("x ", hugeTag) + `href=a><a href=b>`:                "/d/a /d/b",
		`<script ` + strings.Repeat("x ", hugeTag) + `><a href=a></script>`:        "",
		`<meta http-equiv=refresh content=30><a name=x><a href="mailto:a@b">`:      "",
		`<!-- <a href=a> --><script>"<a href=b>"</script><template><a href=c>`:     "",
		`<link rel=dns-prefetch href=//x.test><img src=a><iframe src="">`:          "",
	} {
		var links []string
		for _, path := range strings.Fields(want) {
			links = append(links, origin+path)
		}
		assert.Equal(t, links, read(body).Links, "%.100s", body)
		assert.Equal(t, links, extractor.Page(served("text/html", body), LinksOnly).Links, "%.100s", body)
	}
}

func TestAPageSpeaksToCrawlers(t *testing.T) {
	page := read(`<link href=c rel="Canonical x"><link rel=canonical href=late><meta name=ROBOTS content=noindex>
		<meta name=otherbot content=nofollow><meta http-equiv=refresh content="0;url=/r">`)
	assert.Equal(t, origin+"/d/c", page.Canonical)
	assert.Equal(t, []string{origin + "/r"}, page.Links)
	assert.Equal(t, robots.Directives{NoIndex: true}, page.Directives)
	assert.True(t, read(`<meta name=braid content=nofollow>`).NoFollow)
}

func TestEncodings(t *testing.T) {
	padding := "<!--" + strings.Repeat("-", 2000) + "-->"
	for _, c := range []struct{ name, contentType, body, want string }{
		{"meta only", "text/html", "<meta charset=Shift_JIS>\x93\xfa\x96\x7b", "日本"},
		{"header beats meta", "text/html; charset=latin1", "<meta charset=utf-8>caf\xe9", "café"},
		{"declared, though valid as UTF-8", "text/html", "<meta charset=latin1>\xc3\xa9", "Ã©"},
		{"undeclared UTF-8", "text/html", "café" + padding + "\xff", "café\ufffd"},
		{"undeclared Latin-1", "text/html", padding + "caf\xe9", "café"},
		{"byte-order mark", "text/html; charset=latin1", "\ufeffcafé", "café"},
		{"UTF-16", "text/html", "\xff\xfea\x00\xe9\x00", "aé"},
		{"late meta", "text/html", padding + "<META charSet = sjis>\x93\xfa\x96\x7b", "日本"},
		{"late pragma", "text/html", "<meta name=a content='charset=koi8-r'>" + padding + `<meta http-equiv=Content-Type content="text/html; charset='cp1251'">` + "\xe4\xe0", "да"},
		{"unknown meta first", "text/html", "<meta charset=none><meta charset=cp1251>\xe4\xe0", "да"},
		{"meta in a script or comment", "text/html", padding + "<script>é<meta charset=sjis></script><!--<meta charset=sjis>-->café", "café"},
		{"XML declaration", "text/html", "<?xml version='1.0' encoding='windows-1251'?>\xe4\xe0", "да"},
		{"meta beats XML in HTML", "text/html", `<?xml version="1.0" encoding="utf-8"?><meta charset="cp1251"/>` + "\xe4\xe0", "да"},
		{"XML beats meta in XHTML", "application/xhtml+xml", `<?xml version="1.0" encoding="utf-8"?><meta charset="cp1251"/>да`, "да"},
		{"charset twice", "text/html; charset=cp1251; charset=utf-8", "\xe4\xe0", "да"},
		{"type twice", "text/html; charset=utf-8, text/html; charset=cp1251, text/html", "\xe4\xe0", "да"},
		{"odd parameters", `text/html;; odd; a=b/c; Charset="cp1251";`, "\xe4\xe0", "да"},
		{"unknown charset in the header", "text/html; charset=none", padding + "<meta charset=cp1251>\xe4\xe0", "да"},
		{"late accent", "text/html", padding + "café", "café"},
		{"accents from the start", "text/html", strings.Repeat("é", 2000), strings.Repeat("é", 2000)},
		{"byte-order mark beats meta", "text/html", "\ufeff<meta charset=latin1>café", "café"},
		{"invalid UTF-8", "text/html; charset=utf-8", "a\xffb", "a\ufffdb"},
	} {
		assert.Equal(t, c.want, extractor.Page(served(c.contentType, c.body), Full).Text, c.name)
	}
}

func TestAQueryKeepsThePagesEncoding(t *testing.T) {
	assert.Equal(t, []string{origin + "/%C3%A9?q=%E9"}, read("<meta charset=latin1><a href='/\xe9?q=\xe9'>").Links)
}

func TestFiftyThousandLinksAreAllKept(t *testing.T) {
	var body strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&body, `<a href="%d">`, i)
	}
	links := read(body.String()).Links
	require.Len(t, links, 50_000)
	assert.Equal(t, origin+"/d/49999", links[49_999])
}

func TestReferencesPastTheirLimitAreLeftOut(t *testing.T) {
	page := check(`<img srcset="` + strings.Repeat("a, ", maxReferences) + `"><a href=last>text`)
	require.ErrorIs(t, page.Excess, errTooManyLinks)
	assert.Equal(t, []string{origin + "/d/a"}, page.Links)
}

func TestALongBaseCannotMultiplyAPage(t *testing.T) {
	page := read("<base href=?" + strings.Repeat("x", 1<<15) + "><a href=/first>" + strings.Repeat("<a href=#>", 2000) + "<a href=/last>")
	require.ErrorIs(t, page.Excess, errTooManyLinks)
	assert.Contains(t, page.Links, origin+"/first")
	assert.NotContains(t, page.Links, origin+"/last")
}

// requireFilterIsInvisible compares what is collected with and without the
// markup that a sparse feed withholds.
func requireFilterIsInvisible(t *testing.T, source Source) {
	t.Helper()
	for _, checking := range []bool{false, true} {
		collect := func(unfiltered bool) []any {
			var s scanner
			s.scan(Decode(source.Body, source.ContentType), task{checking: checking, unfiltered: unfiltered, xhtml: isXHTML(source.ContentType)})
			return []any{s.links, s.title, s.directives, s.refresh}
		}
		require.Equal(t, collect(true), collect(false), "%s", source.Body)
	}
}

func TestSkippingMarkupChangesNothing(t *testing.T) {
	names := strings.Fields(`a area base frame iframe link math meta noembed noframes noscript plaintext
		script style svg template textarea title xmp img object td p h1 my-tag A 1 -`)
	parts := []string{">", ">", ">", "/>", " ", "=", `"`, "'", "x", "<", "<!--", "-->", "<![CDATA[", "]]>", "<?",
		` id="`, ` id=">"`, ` href="h"`, ` src="s"`, ` data="d"`, ` style="b:url(u)"`, ` rel="canonical"`, ` name="robots" content="none"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var body strings.Builder
		for i := range 6 {
			body.WriteString([]string{"<", "<", "</"}[random.IntN(3)] + names[random.IntN(len(names))])
			for range random.IntN(3) {
				body.WriteString(parts[random.IntN(len(parts))])
			}
			fmt.Fprintf(&body, `><a href="%d">`, i)
		}
		source := served([]string{"text/html; charset=utf-8", "application/xhtml+xml; charset=utf-8"}[random.IntN(2)], body.String())
		requireFilterIsInvisible(t, source)
	}
}

func TestTextPastItsLimitIsCutAndTheLinksKept(t *testing.T) {
	page := read("<meta charset=utf-8>" + strings.Repeat("語", maxTextBytes/3+1) + "<p>more <a href=last>")
	require.ErrorIs(t, page.Excess, errTooMuchText)
	assert.Equal(t, maxTextBytes/3, strings.Count(page.Text, "語"))
	assert.True(t, strings.HasSuffix(page.Text, "語"))
	assert.Equal(t, []string{origin + "/d/last"}, page.Links)

	require.ErrorIs(t, read("<title>"+strings.Repeat("x", maxTitleBytes+1)).Excess, errTitleTooLong)
	require.NoError(t, read("<title>x"+strings.Repeat(" ", 2*maxTitleBytes)).Excess)
}

func FuzzPage(f *testing.F) {
	f.Add(`<title>t</title><base href=b/><a href="a">é&nbsp;<svg><![CDATA[x]]></svg><template></template><meta http-equiv=refresh content="0;x">`)
	f.Add(`<nav><p id=a><h1>b<a href=#>c</nav><dl><dt id=d><ruby>e<rt>f<b hidden><table><td><img srcset="g 1x" style="h:url(i)">`)
	selector, err := ParseSelector("p, dt, svg")
	require.NoError(f, err)
	everything := Extractor{Check: true, Content: selector}
	f.Fuzz(func(t *testing.T, body string) {
		page := read(body)
		for _, text := range []string{page.Title, page.Text} {
			assert.True(t, utf8.ValidString(text))
			assert.False(t, strings.ContainsFunc(text, unicode.IsControl))
			assert.NotContains(t, text, "  ")
		}
		requireSectionsNest(t, page)
		requireFilterIsInvisible(t, served("text/html", body))
		assert.True(t, utf8.ValidString(everything.Page(served("text/html", body), Full).Text))
	})
}
