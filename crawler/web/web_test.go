package web_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/net/html"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/web"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const markup = `<script>alert("x")</script><img src=x onerror=alert(1)>`

// serveSite serves an index, twelve pages about otters, a page full of markup,
// and links to thirty pages that are missing.
func serveSite(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><title>Home of %s</title><a href=/markup></a>`, r.Host)
		for i := range 12 {
			fmt.Fprintf(w, `<a href=/otter/%d></a>`, i)
		}
		for i := range 30 {
			fmt.Fprintf(w, `<a href=/missing/%d></a>`, i)
		}
	})
	mux.HandleFunc("/otter/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><title>Otter</title>An otter lives at %s%s.<a href=/missing/0></a>`, r.Host, r.URL)
	})
	mux.HandleFunc("/markup", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><title>%s</title>%[1]s<a href="/missing/1#%[1]s">%[1]s</a>`, html.EscapeString(markup))
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL
}

// crawled returns a store that holds a crawl of seeds.
func crawled(t *testing.T, seeds ...string) store.Store {
	st, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	if len(seeds) > 0 {
		c, err := crawler.New(crawler.Config{Seeds: seeds})
		require.NoError(t, err)
		require.NoError(t, c.Run(t.Context(), st))
	}
	return st
}

type page struct {
	*httptest.ResponseRecorder
	root *html.Node
}

func get(t *testing.T, h http.Handler, target string) page {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
	root, err := html.Parse(bytes.NewReader(w.Body.Bytes()))
	require.NoError(t, err)
	return page{w, root}
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (p page) text() string { return textOf(p.root) }

// texts returns the text of each element with the tag, or the class if it begins with a dot.
func (p page) texts(selector string) (texts []string) {
	for n := range p.root.Descendants() {
		hasClass := func(a html.Attribute) bool {
			return a.Key == "class" && slices.Contains(strings.Fields(a.Val), strings.TrimPrefix(selector, "."))
		}
		if n.Type == html.ElementNode && n.Data == selector || selector[0] == '.' && slices.ContainsFunc(n.Attr, hasClass) {
			texts = append(texts, textOf(n))
		}
	}
	return texts
}

// references returns every URL that the page links to or loads.
func (p page) references() (urls []string) {
	for n := range p.root.Descendants() {
		for _, a := range n.Attr {
			if a.Key == "href" || a.Key == "src" || a.Key == "action" {
				urls = append(urls, a.Val)
			}
		}
	}
	return urls
}

func TestPages(t *testing.T) {
	first, second := serveSite(t), serveSite(t)
	host := strings.TrimPrefix(second, "http://")
	h := web.Handler(crawled(t, first, second), web.Options{})

	t.Run("results are counted, highlighted and paged", func(t *testing.T) {
		p := get(t, h, "/?q=OTTER")
		assert.Contains(t, p.text(), "24 results")
		assert.Contains(t, p.text(), "Page 1 of 3")
		assert.Equal(t, slices.Repeat([]string{"Otter", "otter", "otter"}, 10), p.texts("mark"))
		assert.Contains(t, p.references(), "?page=2&q=OTTER")

		last := get(t, h, "/?q=otter&page=3")
		assert.Len(t, last.texts(".address"), 4)
		assert.NotContains(t, last.text(), "Next")
		assert.Contains(t, get(t, h, "/?q=otter&page=9").references(), "?page=3&q=otter")
	})

	t.Run("the host filter", func(t *testing.T) {
		p := get(t, h, "/?q=otter&host="+host)
		assert.Contains(t, p.text(), "12 results")
		assert.Len(t, p.texts("option"), 3)
		for _, address := range p.texts(".address") {
			assert.Contains(t, address, second+"/")
		}
	})

	t.Run("JSON has the same results", func(t *testing.T) {
		for _, params := range []string{"q=otter&page=2", "q=ott&limit=3&host=" + host, "q=zebra"} {
			var results search.Results
			require.NoError(t, json.Unmarshal(get(t, h, "/search.json?"+params).Body.Bytes(), &results))
			require.NotNil(t, results.Hits)
			var urls []string
			for _, hit := range results.Hits {
				urls = append(urls, hit.URL)
			}
			p := get(t, h, "/?"+params)
			assert.Equal(t, urls, p.texts(".address"))
			assert.Contains(t, p.text(), fmt.Sprint(results.Total, " results"))
		}
	})

	t.Run("empty states say what to do", func(t *testing.T) {
		for target, want := range map[string]string{
			"/":                           "Type to search",
			"/?q=ott":                     "Showing results for ott*",
			"/?q=zebra":                   "No page matches zebra",
			"/?q=otter();":                "24 results",
			"/?q=-otter":                  "Add a word",
			"/?q=otter&host=none.example": "Search all pages",
			"/?q=otter&page=9":            "They end on page 3",
		} {
			p := get(t, h, target)
			assert.Equal(t, http.StatusOK, p.Code)
			assert.Contains(t, p.text(), want)
		}
	})

	t.Run("crawled and typed text stays text", func(t *testing.T) {
		p := get(t, h, "/?q=onerror")
		assert.Equal(t, []string{markup}, p.texts("h2"))
		targets := []string{"/?q=onerror", "/broken?q=onerror", "/broken?q=onerror&by=page", "/urls?q=markup", "/why?url=/markup", "/why?url=/missing/1", "/text?url=" + first + "/markup"}
		for _, name := range strings.Fields("q host path lang by outcome cause url") {
			for _, path := range []string{"/", "/broken", "/urls", "/why", "/text"} {
				targets = append(targets, path+"?"+name+"="+url.QueryEscape(`">`+markup))
			}
		}
		for _, target := range targets {
			p := get(t, h, target)
			assert.Empty(t, strings.Join(p.texts("script"), ""), target)
			assert.Len(t, p.texts("img"), 1, "only our own, on %s", target)
			assert.Contains(t, p.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
	})

	t.Run("broken links come with their referrers", func(t *testing.T) {
		p := get(t, h, "/broken?limit=100")
		assert.Len(t, p.texts(".cause"), 60)
		assert.Contains(t, p.texts(".cause")[0], "404")
		assert.Contains(t, p.text(), "Linked from 13 pages")
		assert.Subset(t, p.references(), []string{first + "/missing/0", first + "/otter/11"})
		assert.Len(t, get(t, h, "/broken?page=3").texts(".cause"), 10)
	})

	t.Run("broken links can be grouped by page, and filtered", func(t *testing.T) {
		p := get(t, h, "/broken?by=page")
		assert.Equal(t, []string{"60 broken links, on 28 pages"}, p.texts(".summary"))
		p = get(t, h, "/broken?by=page&q="+first+"/OTTER/7")
		assert.Equal(t, []string{"1 of 60 broken links, on 1 page"}, p.texts(".summary"))
		assert.Contains(t, p.references(), "?q="+url.QueryEscape(first+"/OTTER/7"), "the other view keeps the filter")
		assert.Len(t, get(t, h, "/broken?by=page&q=missing/2").texts(".cause"), 22)
	})

	t.Run("counts lead to their URLs", func(t *testing.T) {
		assert.Subset(t, get(t, h, "/crawl").references(), []string{"urls?outcome=ok", "broken"})
		p := get(t, h, "/urls?outcome=ok&limit=10&page=2")
		assert.Len(t, p.texts("li"), 10)
		assert.Contains(t, p.text(), "28 URLs")
		assert.Contains(t, get(t, h, "/urls?outcome=ok&limit=10&q=otter").text(), "24 URLs")
	})

	t.Run("the crawl page has the store's outcomes", func(t *testing.T) {
		p := get(t, h, "/crawl")
		assert.Equal(t, []string{"ok 28"}, p.texts(".outcome-ok"))
		assert.Equal(t, []string{"broken 60"}, p.texts(".outcome-broken"))
	})

	t.Run("bad requests get the reason", func(t *testing.T) {
		for params, want := range map[string]string{
			"q=a&page=0":                       "page must be",
			"q=a&page=99999999999999999999":    "page must be",
			"q=100%":                           "as %25",
			"q=a&limit=101":                    "limit must be a number from 1 to 100",
			"q=" + strings.Repeat("a", 75_000): "too long for a search. Keep",
		} {
			for _, path := range []string{"/?", "/search.json?"} {
				p := get(t, h, path+params)
				assert.Equal(t, http.StatusBadRequest, p.Code)
				assert.Contains(t, p.text(), want)
			}
		}
		assert.Equal(t, http.StatusNotFound, get(t, h, "/templates/frame.html").Code)
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
		assert.Equal(t, http.StatusMethodNotAllowed, w.Code)
	})

	t.Run("it works under a prefix", func(t *testing.T) {
		mux := http.NewServeMux()
		mux.Handle("/a/b/", h)
		for _, mounted := range []http.Handler{mux, http.StripPrefix("/a/b", h), http.StripPrefix("/a/b/", h)} {
			for _, name := range []string{"?q=otter", "crawl", "broken", "urls?limit=2", "why?url=/otter/1"} {
				base, err := url.Parse("/a/b/" + name)
				require.NoError(t, err)
				p := get(t, mounted, base.String())
				assert.Equal(t, http.StatusOK, p.Code)
				for _, ref := range p.references() {
					if !strings.HasPrefix(ref, first) && !strings.HasPrefix(ref, second) {
						link, err := base.Parse(ref)
						require.NoError(t, err)
						assert.Equal(t, http.StatusOK, get(t, mounted, link.String()).Code, ref)
					}
				}
			}
		}
		assert.Equal(t, "./b/?q=x", get(t, http.StripPrefix("/a/b", h), "/a/b?q=x").Header().Get("Location"))
	})
}

func TestNothingLinksToAFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(`<title>Otter</title><a href=gone.html></a>`), 0o600))
	h := web.Handler(crawled(t, dir), web.Options{})
	for _, target := range []string{"/?q=otter", "/broken"} {
		p := get(t, h, target)
		assert.Contains(t, p.text(), "file://")
		assert.NotRegexp(t, "file:|ZgotmplZ", p.references())
	}
}

func TestURLsAreShownWithTheEscapesThatMatter(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(`<a href=caf%C3%A9%23x%E2%80%AE></a>`), 0o600))
	assert.Contains(t, get(t, web.Handler(crawled(t, dir), web.Options{}), "/broken").texts("h2")[0], "/café%23x%E2%80%AE")
}

func TestACrawlThatGotNoPageSaysWhyOnEveryPage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "User-agent: *\nDisallow: /") }))
	defer site.Close()
	st := crawled(t)
	c, err := crawler.New(crawler.Config{Seeds: []string{site.URL}})
	require.NoError(t, err)
	require.ErrorIs(t, c.Run(t.Context(), st), crawler.ErrUnreachable)
	h := web.Handler(st, web.Options{})
	for _, target := range []string{"/", "/crawl", "/broken"} {
		text := get(t, h, target).text()
		assert.Regexp(t, "failed.*disallowed by robots.txt", text, target)
		assert.NotRegexp(t, "(?i)finished|no broken links", text, target)
	}
}

func TestOnlyAllowedOriginsMayReadOnlyTheJSON(t *testing.T) {
	st := crawled(t)
	allowed := func(target, from string, origins ...string) string {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
		r.Header.Set("Origin", from)
		web.Handler(st, web.Options{AllowOrigins: origins}).ServeHTTP(w, r)
		return w.Header().Get("Access-Control-Allow-Origin")
	}
	const ours = "https://example.org"
	assert.Equal(t, ours, allowed("/search.json?q=x", ours, "https://other.example", ours))
	assert.Equal(t, ours, allowed("/search.json?page=0", ours, ours), "errors too")
	assert.Equal(t, "*", allowed("/search.json", ours, "*"))
	assert.Empty(t, allowed("/search.json", ours))
	assert.Empty(t, allowed("/search.json", "http://example.org", ours))
	assert.Empty(t, allowed("/crawl", ours, ours))

	for typed, want := range map[string]string{
		"HTTPS://Example.org:443/": ours, "http://bücher.example:81": "http://xn--bcher-kva.example:81", "*": "*",
		"example.org": "", "null": "", "https://example.org/docs": "", "https://*.example.org": "", "": "",
	} {
		origin, err := web.ParseOrigin(typed)
		assert.Equal(t, want, origin)
		assert.Equal(t, want == "", err != nil, typed)
	}
}

func TestEndlessTitleIsCutShort(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte(`<meta charset=utf-8><title>`+strings.Repeat("獺", 1000)), 0o600))
	p := get(t, web.Handler(crawled(t, dir), web.Options{}), "/?q=獺")
	assert.Equal(t, []string{strings.Repeat("獺", 200) + "…"}, p.texts("h2"))
}

func TestEmptyStoreSaysSo(t *testing.T) {
	h := web.Handler(crawled(t), web.Options{})
	assert.Contains(t, get(t, h, "/?q=otter").text(), "Nothing is indexed yet")
	assert.Contains(t, get(t, h, "/crawl").text(), "No page has been visited yet")
	assert.Contains(t, get(t, h, "/broken").text(), "Nothing was checked")
}

// searchOnly is a store whose searches run a function.
type searchOnly struct {
	store.Reader
	run func(context.Context) error
}

func (s searchOnly) Search(ctx context.Context, _ search.Request) (search.Results, error) {
	return search.Results{}, s.run(ctx)
}

func TestSlowSearchIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		p := get(t, web.Handler(searchOnly{run: func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}}, web.Options{}), "/search.json?q=x")
		assert.Equal(t, http.StatusServiceUnavailable, p.Code)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}

func TestFailureOfTheStoreIsLoggedAndNotShown(t *testing.T) {
	var log strings.Builder
	failing := searchOnly{run: func(context.Context) error { return errors.New("/private/crawl.db") }}
	p := get(t, web.Handler(failing, web.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}), "/search.json?q=x")
	assert.Equal(t, http.StatusInternalServerError, p.Code)
	assert.NotContains(t, p.text(), "private")
	assert.Contains(t, log.String(), "/private/crawl.db")
}
