package crawler_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestURLsResolveAsInABrowser(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":           links("a", "based/page", "?flag", "100%.html", "  spaced\n", "spaced#part"),
		"/a":          redirect("/b/"),
		"/b/":         links("x"),
		"/based/page": html(`<base href="../base/">` + anchors("y")),
		"*":           leaf,
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/", "/100%25.html", "/?flag", "/a", "/b/", "/b/x", "/base/y", "/based/page", "/spaced"}, s.asked())
	assert.Equal(t, store.OK, d.outcomes(s.url)["/100%.html"])
}

func TestOnlyLinksAreFollowed(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/": html(`<meta http-equiv=refresh content="5; url=refresh"><link rel=dns-prefetch href=prefetch>
			<a href=a></a><map><area href=area></map><iframe src=iframe></iframe><img src=img>
			<!-- <a href=comment> --><script>"<a href=script>"</script><a href="mailto:a@b.test"></a>`),
		"/a": html(`<frameset><frame src=frame></frameset>`),
		"*":  leaf,
	})
	crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/", "/a", "/area", "/frame", "/iframe", "/refresh"}, s.asked())
}

func TestNofollowAndNoindexAreHonoured(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":                links("meta-nofollow", "header-nofollow", "meta-noindex", "header-noindex"),
		"/meta-nofollow":   html(`<meta name=robots content=nofollow>word one` + anchors("hidden")),
		"/header-nofollow": html(`word two`+anchors("hidden"), "X-Robots-Tag", "nofollow"),
		"/meta-noindex":    html(`<meta name=robots content=noindex>word three` + anchors("found")),
		"/header-noindex":  html(`word four`, "X-Robots-Tag", "noindex"),
		"*":                leaf,
	})
	d := crawl(t, crawler.Config{}, s.url)
	d.crawl(crawler.Config{WholeSite: true})
	assert.Equal(t, []string{"/", "/found", "/header-nofollow", "/header-noindex", "/meta-nofollow", "/meta-noindex"}, s.asked())
	assert.Equal(t, []string{"/header-nofollow", "/meta-nofollow"}, d.hits("word", s.url))
	assert.Equal(t, []string{s.url + "/hidden"}, d.pages(s.url)["/meta-nofollow"].Links)
}

// endless sends chunk over and over, with a pause between, until the client leaves.
func endless(contentType, chunk string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		for ; r.Context().Err() == nil; time.Sleep(pause) {
			fmt.Fprint(w, chunk)
			w.(http.Flusher).Flush()
		}
	}
}

func TestOtherContentIsRecordedWithoutItsBody(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("film"), "/film": endless("video/mp4", "frame", time.Millisecond)})
	film := crawl(t, crawler.Config{}, s.url).pages(s.url)["/film"]
	assert.Equal(t, store.OK, film.Outcome)
	assert.Equal(t, "video/mp4", film.ContentType)
	assert.Empty(t, film.Text)
}

func compressed(t *testing.T, coding, text string) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&b)
	case "br":
		w = brotli.NewWriter(&b)
	default:
		w, _ = zstd.NewWriter(&b) // it fails only for bad options
	}
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestTextIsDecodedAndSplitAsShown(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":     html(`<title>Home</title><table><td>a</td><td>b</td></table><b>c</b>d` + anchors("sjis", "gzip", "br", "zstd")),
		"/sjis": html("<meta charset=Shift_JIS>\x93\xfa\x96\x7b\x8c\xea"),
	})
	for _, coding := range []string{"gzip", "br", "zstd"} {
		s.set("/"+coding, html(compressed(t, coding, "packed by "+coding), "Content-Encoding", coding))
	}
	d := crawl(t, crawler.Config{}, s.url)
	home := d.pages(s.url)["/"]
	assert.Equal(t, "Home", home.Title)
	assert.Equal(t, "a b cd", home.Text)
	assert.Equal(t, []string{"/sjis"}, d.hits("日本", s.url))
	assert.Equal(t, []string{"/br", "/gzip", "/zstd"}, d.hits("packed", s.url))
}

func TestPassingASizeLimitIsRecorded(t *testing.T) {
	t.Parallel()
	bomb := strings.Repeat(compressed(t, "gzip", strings.Repeat("x", 1<<20)), 1024)
	s := serve(t, routes{
		"/robots.txt": html("Sitemap: /sitemap.xml.gz"),
		"/":           links("bomb", "headers", strings.Repeat("u", 9000)),
		"/bomb":       html(compressed(t, "gzip", "the start"+anchors("before")+"<!--")+bomb, "Content-Encoding", "gzip"),
		"/headers":    html("", "X-Padding", strings.Repeat("h", 1<<20)),
		"/sitemap.xml.gz": html(compressed(t, "gzip", "<urlset><url><loc>/listed</loc></url><!--")+bomb,
			"Content-Type", "application/gzip"),
		"*": leaf,
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, outcomes{
		"/": store.OK, "/bomb": store.Truncated, "/before": store.OK, "/headers": store.Broken,
		"/sitemap.xml.gz": store.Truncated, "/listed": store.OK, "/" + strings.Repeat("u", 9000): store.Skipped,
	}, d.outcomes(s.url))
	for url, page := range d.pages(s.url) {
		assert.Equal(t, page.Outcome == store.OK, page.Error == "", "%.20s: %s", url, page.Error)
	}
	assert.Equal(t, []string{"/bomb"}, d.hits("start", s.url))
}

func TestDrippingBodyIsCutOffAtTheTimeout(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": endless("text/html", "<p>drip", 20*time.Millisecond)})
	page := crawl(t, crawler.Config{Timeout: 2 * time.Second}, s.url).pages(s.url)["/"]
	assert.Equal(t, store.Truncated, page.Outcome)
	assert.Contains(t, page.Error, "timed out")
	assert.Contains(t, page.Text, "drip")
}

func TestEveryLinkOfAHugePageIsKept(t *testing.T) {
	t.Parallel()
	n := 5000
	if *long {
		n = 50_000
	}
	s := serve(t, routes{"/in/": links(numbered(n)...)})
	page := crawl(t, crawler.Config{}, s.url+"/in/").pages(s.url)["/in/"]
	require.Len(t, page.Links, n)
	assert.Equal(t, fmt.Sprint(s.url, "/", n-1), page.Links[n-1])
}

func TestDuplicatesGiveOneHit(t *testing.T) {
	t.Parallel()
	canonical := func(url, text string) http.HandlerFunc {
		return html(fmt.Sprintf(`<link rel=canonical href="%s">%s`, url, text))
	}
	s := serve(t, routes{
		"/":      links("copy1", "copy2", "print", "orphan", "ping", "pong"),
		"/copy1": html("<p>twin"), "/copy2": html("<div>twin"),
		"/print": canonical("/article", "story in print"+anchors("article")), "/article": html("story"),
		"/orphan": canonical("http://elsewhere.test/", "lonely"),
		"/ping":   canonical("/pong", "ball"), "/pong": canonical("/ping", "ball"),
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/copy1"}, d.hits("twin", s.url))
	assert.ElementsMatch(t, []string{"/article", "/print"}, d.hits("story", s.url), "their words differ")
	assert.Equal(t, []string{"/orphan"}, d.hits("lonely", s.url), "its canonical URL was never crawled")
	assert.Len(t, d.hits("ball", s.url), 1)

	s.set("/copy1", http.NotFound)
	d.crawl(crawler.Config{Refresh: true})
	assert.Equal(t, []string{"/copy2"}, d.hits("twin", s.url))
}

func TestFolderCrawlNeverLeavesTheFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	folder := filepath.Join(dir, "site")
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "sub"), 0o700))
	for name, content := range map[string]string{
		"secret.html":            "secret",
		"site/index.html":        "public" + anchors("../secret.html", "%2e%2e/secret.html", "..%2Fsecret.html", "link.html", "missing.html"),
		"site/sub/unlinked.html": "public too",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	_ = os.Symlink(filepath.Join(dir, "secret.html"), filepath.Join(folder, "link.html")) // Windows may refuse

	d := crawl(t, crawler.Config{WholeSite: true, CheckExternal: true}, folder)
	assert.Len(t, d.hits("public", ""), 2)
	assert.Len(t, d.with(store.OK, ""), 2, "a folder's listing is no page")
	assert.Empty(t, d.hits("secret", ""))
	require.NotEmpty(t, d.broken())
	assert.Contains(t, d.broken()[len(d.broken())-1].URL, "missing.html")

	require.NoError(t, os.Remove(filepath.Join(folder, "sub", "unlinked.html")))
	d.crawl(crawler.Config{Refresh: true})
	assert.Len(t, d.hits("public", ""), 1)
}

func TestLinksPastTheirLimitTruncateThePage(t *testing.T) {
	t.Parallel()
	if !*long {
		t.Skip("needs -long, as it stores 32 MiB of links")
	}
	base := `<base href="http://elsewhere.test/` + strings.Repeat("b", 4000) + `/">`
	s := serve(t, routes{"/": html(base + strings.ReplaceAll(anchors(numbered(10_000)...), `"/`, `"`))})
	page := crawl(t, crawler.Config{}, s.url).pages(s.url)["/"]
	assert.Equal(t, store.Truncated, page.Outcome)
	assert.Contains(t, page.Error, "links")
}

func TestARefreshHeaderIsALink(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":       html("<base href=/other/>", "Refresh", "0; url=plain"),
		"/plain":  html("", "Content-Type", "text/plain", "Refresh", "5;URL='/both'"),
		"/both":   html(anchors("reload", "closed"), "Refresh", "0; url=reload"),
		"/reload": html("", "Refresh", "30"),
		"/closed": html("", "Content-Type", "text/plain", "Refresh", "0; url=never", "X-Robots-Tag", "nofollow"),
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/", "/both", "/closed", "/plain", "/reload"}, s.asked())
	assert.Len(t, d.pages(s.url)["/both"].Links, 2)

	s.set("/reload", html("", "Refresh", "0; url=new"))
	d.crawl(crawler.Config{Refresh: true})
	assert.Contains(t, s.asked(), "/new", "only the header has changed")
}
