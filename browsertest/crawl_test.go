package browsertest

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

// serverGone is what the console shows when a page outlives its server.
var serverGone = []string{"ERR_CONNECTION", "ERR_EMPTY_RESPONSE"}

// stallingSite has a home page, a broken link, and ten pages that do not answer until release.
func stallingSite(t *testing.T) (origin string, release func()) {
	mux, g := site(map[string]string{"/{$}": `<title>River</title><a href=gone></a>` + links("otter/", 10)}), new(gate)
	mux.Handle("/otter/", g.before(site(map[string]string{"/otter/{name}": `<title>Otter NAME</title><a href=/lost>Lost</a>`})))
	return serve(t, mux), g.close(t)
}

// endUnderWatch calls end, and has the next request of the tab behind each gate arrive
// once p has printed its summary. p serves for only seconds after that, which a
// browser on a busy machine might miss by itself.
func endUnderWatch(t *testing.T, p *process, end func(), gates ...*gate) {
	for _, g := range gates {
		defer g.close(t)()
		require.Eventually(t, g.held.Load, patience, 10*time.Millisecond, "the page asks for news")
	}
	visit, err := http.Get(p.home() + "style.css") // in place of those held up, so that p knows it is watched
	require.NoError(t, err)
	require.NoError(t, visit.Body.Close())
	end()
	p.prints(" holds ")
}

func TestWatchedCrawl(t *testing.T) {
	t.Parallel()
	chromium := startBrowser(t)
	watch := func(origin string, flags ...string) []string {
		return append([]string{"crawl", origin, "--watch", "127.0.0.1:0", "--timeout", "10m"}, flags...)
	}

	t.Run("at a terminal the pages stay up until Ctrl-C", func(t *testing.T) {
		t.Parallel()
		origin, release := stallingSite(t)
		p, keyboard := newShell(t).startAtTerminal(watch(origin)...)
		b := chromium.newTab(t, serverGone...)
		b.look(360, 740, "light")
		b.open(p.home() + "crawl")
		b.await("#state", "running")
		b.await(".waits", strings.TrimPrefix(origin, "http://")+"\n4 requests in flight, the oldest for ")
		b.await("#limit", "--per-host")
		assert.Zero(t, eval[int](b, `document.querySelectorAll(".bottleneck").length`))
		assert.True(t, eval[bool](b, `waiting.getBoundingClientRect().bottom < figures.getBoundingClientRect().top`), "on a phone it comes first")
		assert.Equal(t, "none", eval[string](b, `document.body.classList.add("busy"), getComputedStyle(document.querySelector(".ring text")).stroke`),
			"the labels stay legible during a request")

		eval[bool](b, `getSelection().selectAllChildren(document.querySelector("#seeds a")), true`)
		release()
		b.await("#state", "finished")
		b.await("#done", "13")
		b.await("#times", "Last ran for")
		b.awaitValue(`String(getSelection())`, origin+"/")

		p.prints("holds 11 ok, 2 broken(?s:.*)until you press Ctrl-C")
		b.click("a:has(#broken)")
		b.await("#summary", "2 broken links")
		fmt.Fprint(keyboard, "\x03")
		p.exits(exitInterrupted)
		b.await("#offline", "has stopped")
	})

	t.Run("in a script it ends by itself, and leaves its report", func(t *testing.T) {
		t.Parallel()
		origin, release := stallingSite(t)
		p := newShell(t).start(watch(origin, "--delay", "50ms")...)
		b, plain := chromium.newTab(t, serverGone...), chromium.newTab(t).withoutScripts()
		home, gate := behindProxy(t, p.home())
		plainHome, plainGate := behindProxy(t, p.home())
		b.open(home + "crawl")
		b.await(".verdict", "--delay")
		plain.open(plainHome + "crawl")
		endUnderWatch(t, p, release, gate, plainGate)
		p.exits(0)
		b.await("#offline", "has stopped")
		for _, tab := range []browser{b, plain} {
			tab.await("#state", "finished")
			tab.await("#done", "13")
		}
	})

	t.Run("Ctrl-C shows as interrupted", func(t *testing.T) {
		t.Parallel()
		origin, _ := stallingSite(t)
		p, keyboard := newShell(t).startAtTerminal(watch(origin)...)
		b := chromium.newTab(t, serverGone...)
		home, gate := behindProxy(t, p.home())
		b.open(home + "crawl")
		b.await("#done", "2")
		endUnderWatch(t, p, func() { fmt.Fprint(keyboard, "\x03") }, gate)
		p.exits(exitInterrupted).prints("10 still queued")
		b.await("#state", "interrupted")
		b.await("#warnings", "10 still queued")
	})

	t.Run("a crawl that is killed does not stay running", func(t *testing.T) {
		t.Parallel()
		origin, _ := stallingSite(t)
		sh := newShell(t)
		p := sh.start(watch(origin)...)
		b := chromium.newTab(t, serverGone...)
		b.open(p.home() + "crawl")
		b.await("#done", "2")
		require.NoError(t, p.Process.Kill())
		p.exits(-1)
		b.await("#state", "state unknown")
		b.open(sh.serve() + "crawl")
		b.await("#state", "interrupted")
	})
}

func TestServeFollowsACrawlInAnotherProcess(t *testing.T) {
	t.Parallel()
	chromium := startBrowser(t)
	for _, kind := range []string{"SQLite", "PostgreSQL"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			if kind == "PostgreSQL" {
				sh.db = pgtest.URL(t)
			}
			sh.run(0, "crawl", serve(t, site(map[string]string{"/{$}": `<title>Sea</title>`})))
			home := sh.serve()
			search, crawl, broken := chromium.newTab(t), chromium.newTab(t), chromium.newTab(t)
			search.open(home)
			crawl.open(home + "crawl")
			broken.open(home + "broken")
			crawl.await("#state", "finished")
			broken.await("#results", "No broken links")

			origin, release := stallingSite(t)
			p := sh.start("crawl", origin, "--timeout", "10m")
			crawl.await("#done", "3")
			search.await("select", strings.TrimPrefix(origin, "http://"))
			broken.await("#summary", "1 broken link")
			crawl.await("#state", "running") // though nothing has moved for a while

			release()
			p.exits(0)
			crawl.await("#state", "finished")
			crawl.await("#broken", "2")
			broken.await("#summary", "2 broken links")
			search.awaitValue(`document.getElementById("q").placeholder`, "Search 12 pages")
		})
	}
}

func TestOutsideLinksAreCheckedOverTLS(t *testing.T) {
	t.Parallel()
	mux := site(map[string]string{"/alive": "Here"})
	mux.Handle("/moved", http.RedirectHandler("/a%2Fb", http.StatusMovedPermanently))
	outside := httptest.NewUnstartedServer(mux)
	outside.Config.ErrorLog = log.New(io.Discard, "", 0) // one handshake is meant to fail
	outside.StartTLS()
	t.Cleanup(outside.Close)
	authority := filepath.Join(t.TempDir(), "authority.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: outside.Certificate().Raw}), 0o600))
	misnamed := strings.Replace(outside.URL, "127.0.0.1", "localhost", 1) // its certificate is not for this name

	origin := serve(t, site(map[string]string{
		"/{$}":   `<a href=guide></a><a href="` + outside.URL + `/alive"></a><a href="` + misnamed + `/alive"></a>`,
		"/guide": `<a href="` + outside.URL + `/x/../moved">The old place</a>`,
	}))
	sh := newShell(t)
	sh.env = []string{"SSL_CERT_FILE=" + authority}
	sh.run(1, "check", origin, "--check-external")

	home, chromium := sh.serve(), startBrowser(t)
	for _, b := range []browser{chromium.newTab(t), chromium.newTab(t).withoutScripts()} {
		b.open(home + "broken")
		b.await("#summary", "2 broken links")
		b.await(".links", "certificate")
		b.click(".switch a:last-child")
		b.await("#summary", "on 2 pages")
		run(b, chromedp.SendKeys(chromedp.CSS("[name=q]"), "guide"+kb.Enter))
		b.await("#summary", "1 of 2 broken links, on 1 page")
		b.await(".places a", outside.URL+"/a%2Fb")
		b.await(".written code", outside.URL+"/x/../moved")
		b.await(".hops", outside.URL+"/moved")

		b.click("header a[href=why]")
		b.await("h1", "What became")
		run(b, chromedp.SendKeys(chromedp.CSS("[name=url]"), outside.URL+"/alive"+kb.Enter))
		b.await(".reason", "Only its status was checked")
		b.await("#referrers", origin)
	}
}
