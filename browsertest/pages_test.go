package browsertest

import (
	"flag"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler"
)

var screenshots = flag.String("screenshots", "", "save every page, at each width and in each scheme, in this `directory`")

const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`

// serveSite serves 25 pages about otters, and some awkward ones. Its last page
// waits for release.
func serveSite(t *testing.T, release <-chan struct{}) string {
	long := strings.Repeat("unbroken", 20)
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><title>River</title><a href=markup></a><a href=last></a><a href=gone-%s></a>`, long)
		for i := range 25 {
			fmt.Fprintf(w, `<a href=otter/%d></a>`, i)
		}
	})
	mux.HandleFunc("/otter/{n}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><title>Otter %s</title>Otters swim. This otter is %s.<a href=/gone></a>`, r.PathValue("n"), long)
	})
	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/markup", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<html><title>%s</title>%[1]s`, html.EscapeString(markup))
	})
	mux.HandleFunc("/last", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
		fmt.Fprint(w, `<html><title>Heron</title>`)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL
}

// serveBusySite serves one page about otters, and asks for a long pause before the next.
func serveBusySite(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><title>Sea otter</title><a href=later></a>`)
	})
	mux.HandleFunc("/later", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "240")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL
}

func TestPagesInABrowser(t *testing.T) {
	chromium := startBrowser(t)
	release := make(chan struct{})
	busy := serveBusySite(t)
	busyHost := strings.TrimPrefix(busy, "http://")
	home := watchCrawl(t, crawler.Config{Seeds: []string{serveSite(t, release), busy}, Timeout: 10 * patience})

	// This comes first, since it leaves the site crawled for the others.
	t.Run("the crawl page follows the crawl", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home + "crawl")
		eval[bool](b, `window.notReloaded = true`)
		b.await("#done", "30")
		b.await("h1", "running")
		b.await(".waits", busyHost)
		b.await(".ring .bottleneck .name", "retrieve")
		assert.GreaterOrEqual(t, eval[int](b, `document.querySelectorAll(".ring .stage").length`), 3)
		close(release)
		b.await("#done", "31")
		assert.True(t, eval[bool](b, `window.notReloaded`))
	})

	t.Run("results come as you type", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home)
		b.await("form:has(input:focus)", "")
		b.press("her")
		b.await(".hits", "Heron")
		b.press(strings.Repeat(kb.Backspace, 3) + "otter")
		b.await("#summary", "26 results JSON")
		b.await("title", "otter · Search")
		assert.Equal(t, home+"?q=otter", run(b, chromedp.Location()))

		run(b, chromedp.SetValue(chromedp.CSS("select"), busyHost))
		b.await("#summary", "1 result")
		b.await(".hits", "Sea otter")
	})

	t.Run("it is usable by keyboard", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home + "?q=river")
		b.press("/")
		b.press("otter swim") // replaces the query
		b.await("#summary", "25 results JSON")
		b.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowDown + kb.ArrowUp)
		b.await(".hits li:nth-child(2) a:focus", "Otter")
		b.press(kb.Escape)
		b.await("form:has(input:focus)", "")
		b.press(kb.ArrowDown + kb.Enter)
		b.await("body:not(:has(form))", "Otters swim")
		eval[bool](b, `history.back(), true`)
		b.await("#summary", "25 results")
	})

	t.Run("it works without JavaScript", func(t *testing.T) {
		b := chromium.newTab(t)
		command(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		b.open(home)
		run(b, chromedp.SendKeys(chromedp.CSS("input"), "otter"+kb.Enter))
		b.await("#summary", "26 results")
		run(b, chromedp.Click(chromedp.CSS("[rel=next]")))
		b.await(".pager", "Page 2 of 3")
	})

	t.Run("crawled text stays text", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home)
		run(b, chromedp.SendKeys(chromedp.CSS("input"), "onerror"))
		b.await(".hits h2", markup)
		assert.Zero(t, eval[int](b, `document.querySelectorAll("main img, main script").length`))
	})

	t.Run("every page fits the window, in light and dark", func(t *testing.T) {
		b := chromium.newTab(t)
		for name, path := range map[string]string{"start": "", "search": "?q=otter", "crawl": "crawl", "broken": "broken"} {
			b.open(home + path)
			for _, width := range []int64{320, 1100} {
				for _, scheme := range []string{"light", "dark"} {
					b.look(width, 1000, scheme)
					variant := fmt.Sprint(name, "-", width, "-", scheme)
					assert.True(t, eval[bool](b, `document.documentElement.scrollWidth <= document.documentElement.clientWidth`), variant)
					red := eval[int](b, `+getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]`)
					assert.Equal(t, scheme == "dark", red < 128, variant)
					if *screenshots != "" {
						b.photograph(filepath.Join(*screenshots, variant+".png"))
					}
				}
			}
		}
	})
}
