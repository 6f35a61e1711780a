package sitemap

import (
	"bytes"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func gzipped(t *testing.T, text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

const urlSet = "\ufeff\n" + `<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="http://h.test/image">
<url><loc>
  http://h.test/a?x=1&amp;y=2
</loc><lastmod>2024-01-02</lastmod><image:image><image:loc>http://h.test/a.png</image:loc></image:image></url>
<url><loc><![CDATA[http://h.test/b]]></loc></url>
<url><loc>http://h.test/c?x=1&y=2</loc></url>
</urlset>`

func TestEveryFormatIsReadPlainOrGzipped(t *testing.T) {
	for text, want := range map[string]Sitemap{
		urlSet: {Pages: []string{"http://h.test/a?x=1&y=2", "http://h.test/b", "http://h.test/c?x=1&y=2"}},
		"<sitemapindex><sitemap><loc>/s.xml.gz</loc></sitemap></sitemapindex>":                    {Sitemaps: []string{"/s.xml.gz"}},
		"<?xml version='1.0' encoding='ISO-8859-1'?><urlset><url><loc>/\xe9</loc></url></urlset>": {Pages: []string{"/é"}},
		"\ufeffhttp://h.test/a\r\n\r\n http://h.test/b":                                           {Pages: []string{"http://h.test/a", "http://h.test/b"}},
		"": {},
	} {
		for _, body := range [][]byte{[]byte(text), gzipped(t, text)} {
			got, err := Parse(body)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestADamagedSitemapKeepsItsFirstURLs(t *testing.T) {
	got, err := Parse([]byte("<urlset><url><loc>/a</loc></url><url><loc>/b"))
	require.Error(t, err)
	assert.Equal(t, []string{"/a"}, got.Pages)
}

func TestBombsAreRefused(t *testing.T) {
	for name, body := range map[string][]byte{
		"long text": gzipped(t, "<urlset>"+strings.Repeat(" ", 2*maxToken)),
		"deep":      gzipped(t, strings.Repeat("<a>", 2*maxDepth)),
		"long line": gzipped(t, strings.Repeat("x", 2*maxToken)),
		"gigabyte":  bytes.Repeat(gzipped(t, strings.Repeat(strings.Repeat("x", 1<<16-1)+"\n", 16)), 1024),
	} {
		_, err := Parse(body)
		assert.ErrorIs(t, err, ErrTooLarge, name)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(urlSet))
	f.Fuzz(func(t *testing.T, body []byte) {
		s, _ := Parse(body)
		assert.NotContains(t, append(s.Pages, s.Sitemaps...), "")
	})
}

func TestAFeedIsASitemap(t *testing.T) {
	for _, feed := range []string{
		`<rss xmlns:atom="a"><channel><link>/no</link><item><link>/page</link><atom:link>/no</atom:link></item></channel></rss>`,
		`<feed xmlns="a"><link href="/no"/><entry><link href="/page"/><link rel="edit" href="/no"/></entry></feed>`,
	} {
		s, err := Parse([]byte(feed))
		require.NoError(t, err)
		assert.Equal(t, Sitemap{Pages: []string{"/page"}}, s, feed)
	}
}

func TestWhatCannotBeReadIsNotAnEmptySitemap(t *testing.T) {
	for _, body := range []string{"no such file", "\xff\xfe<\x00", `<?xml version="1.0" encoding="utf-16"?><urlset></urlset> `} {
		_, err := Parse([]byte(body))
		require.ErrorIs(t, err, errUnreadable, body)
	}
	for _, body := range []string{"\n", "<urlset/>"} {
		_, err := Parse([]byte(body))
		require.NoError(t, err, body)
	}
}
