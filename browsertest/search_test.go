package browsertest

import (
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`

	box      = `document.querySelector("[name=q]").value`
	hostMenu = `document.querySelector("select").value`
)

func TestSearch(t *testing.T) {
	t.Parallel()
	chromium, sh := startBrowser(t), newShell(t)
	river := serve(t, site(map[string]string{
		"/{$}":          `<title>River</title><a href=markup></a><a href=heron></a><a href=de/biber></a>` + links("otter/", 25),
		"/otter/{name}": `<title>Otter NAME</title>Otters swim.`,
		"/heron":        `<title>Heron</title><h1>Heron</h1>It wades.<h2 id=diet>Diet</h2>It eats minnows.`,
		"/de/biber":     `<html lang=de><title>Biber</title>Kein Otter.`,
		"/markup":       `<title>` + html.EscapeString(markup) + `</title>` + html.EscapeString(markup),
	}))
	sea := serve(t, site(map[string]string{"/{$}": `<title>Sea otter</title>It floats.`}))
	seaHost := strings.TrimPrefix(sea, "http://")
	sh.run(0, "crawl", river, sea)
	home := sh.serve()

	t.Run("results come as you type", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home)
		b.await("input:focus", "")
		b.press("hero")
		b.await(".hits", "Heron")
		b.press(strings.Repeat(kb.Backspace, 4) + "otter")
		b.awaitValue("document.title", "otter · Search · Braid")
		b.await("#summary", "27 results")
		b.awaitValue("location.search", "?q=otter")

		b.click("#filters summary")
		run(b, chromedp.SendKeys(chromedp.CSS("[name=lang]"), "de"))
		b.await(".hits", "Biber")
		b.await("#summary", "1 result")
		b.awaitValue("document.activeElement.name", "lang")
	})

	t.Run("a typo is mended, and the hit opens at its section", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home + "?q=minnwos")
		b.await("#corrected", "Showing results for minnows")
		b.await(".hits h2", "Diet")
		b.press(kb.ArrowDown + kb.Enter)
		b.awaitValue("location.href", river+"/heron#diet")
	})

	t.Run("the arrows work after Enter and after Next", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home + "?q=river")
		b.press("/")
		b.press("otters swim" + kb.Enter) // replaces the query
		b.await("#summary", "25 results")
		b.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowDown + kb.ArrowUp)
		b.await(".hits li:nth-child(2) a:focus", "Otter")
		b.press(kb.Escape)
		b.await("input:focus", "")
		b.click("[rel=next]")
		b.await(".pager", "Page 2")
		b.awaitValue("document.readyState", "complete")
		b.press(kb.ArrowDown)
		b.await(".hits li:first-child a:focus", "Otter")
	})

	t.Run("keys pressed ahead of the results act on the new ones", func(t *testing.T) {
		slow, gate := behindProxy(t, home)
		b := chromium.newTab(t)
		b.open(slow + "?q=otter")
		open := gate.close(t)
		b.press("/")
		b.press("wades" + kb.ArrowDown + kb.Enter)
		open()
		b.awaitValue("location.origin + location.pathname", river+"/heron")
	})

	t.Run("Back takes each step once", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home + "?limit=5&page=3&q=otter")
		b.press("/")
		b.press("float")
		b.await(".hits", "Sea otter")
		b.press("s" + kb.Enter)
		b.awaitValue("document.title", "floats · Search · Braid")
		b.awaitValue("location.search", "?q=floats&limit=5")
		b.press(kb.Tab)
		run(b, chromedp.SetValue(chromedp.CSS("select"), seaHost))
		b.awaitValue("location.search", "?q=floats&host="+url.QueryEscape(seaHost)+"&limit=5")

		b.back()
		b.awaitValue("location.search", "?q=floats&limit=5")
		b.awaitValue(hostMenu, "")
		b.back()
		b.await(".pager", "Page 3 of 6")
		b.awaitValue(box, "otter")
	})

	t.Run("a page from the browser's cache follows its address and comes alive", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home)
		eval[bool](b, `addEventListener("pageshow", (event) => (window.cached = String(event.persisted))), true`)
		b.await("input:focus", "")
		b.press("heron" + kb.ArrowDown + kb.Enter)
		b.await("body:not(:has(form))", "It wades")
		b.back()
		b.awaitValue("window.cached", "true")
		b.await("#results:not([inert]) .hits", "Heron")
		b.awaitValue(box, "heron")
		b.press("/")
		b.press("floats")
		b.await(".hits", "Sea otter")
	})

	t.Run("a server that hangs gets a busy sign, and then a warning", func(t *testing.T) {
		slow, gate := behindProxy(t, home)
		b := chromium.newTab(t)
		b.open(slow + "?q=otter")
		open := gate.close(t)
		b.press("/")
		b.press("heron")
		b.awaitValue(`getComputedStyle(document.body, "::before").opacity`, "1")
		b.await("#offline", "not answering")
		open()
		b.await(".hits", "Heron")
		b.awaitValue(`String(document.getElementById("offline").hidden)`, "true")
	})

	t.Run("a long paste is told what to do next", func(t *testing.T) {
		b := chromium.newTab(t, "status of 400")
		for _, words := range []int{500, 12_500} {
			b.open(home)
			b.await("input:focus", "")
			command(b, input.InsertText, input.InsertTextParams{Text: strings.Repeat("otter ", words)})
			b.await("#problem", "Keep the few words")
			b.click("#results a")
			b.await("#summary", "27 results")
		}
	})

	t.Run("it works without JavaScript", func(t *testing.T) {
		b := chromium.newTab(t).withoutScripts()
		b.open(home + "?limit=9")
		run(b, chromedp.SendKeys(chromedp.CSS("#q"), "otter"+kb.Enter))
		b.await("#summary", "27 results")
		b.click("[rel=next]")
		b.await(".pager", "Page 2 of 3")
		b.click("#filters summary")
		run(b, chromedp.SendKeys(chromedp.CSS("[name=path]"), "/de/"+kb.Enter))
		b.await(".hits", "Biber")
	})

	t.Run("crawled text stays text", func(t *testing.T) {
		b := chromium.newTab(t)
		b.open(home)
		run(b, chromedp.SendKeys(chromedp.CSS("#q"), "onerror"))
		b.await(".hits h2", markup)
		assert.Zero(t, eval[int](b, `document.querySelectorAll("main img, main script").length`))
	})

	t.Run("the manual's search box works on an allowed origin alone", func(t *testing.T) {
		manual, err := os.ReadFile("../docs/browser.md")
		require.NoError(t, err)
		example := regexp.MustCompile("(?s)```html\n(.*?)```").FindSubmatch(manual)[1]
		owner := site(nil)
		origin := serve(t, owner)
		for path, server := range map[string]string{"/allowed": sh.serve("--allow-origin", origin+"/"), "/closed": home} {
			page := strings.ReplaceAll(string(example), "https://search.example.org/", server)
			owner.Handle(path, site(map[string]string{path: page}))
		}
		b := chromium.newTab(t, "CORS", "ERR_FAILED")
		b.open(origin + "/allowed")
		run(b, chromedp.SendKeys(chromedp.CSS("input"), "minnows"+kb.Enter))
		b.awaitValue(`document.querySelector("a").href`, river+"/heron#diet")

		b.open(origin + "/closed")
		eval[bool](b, `addEventListener("unhandledrejection", (event) => (event.preventDefault(), (window.failure = event.reason.name))), true`)
		run(b, chromedp.SendKeys(chromedp.CSS("input"), "minnows"+kb.Enter))
		b.awaitValue("window.failure", "TypeError")
	})
}

func TestAHitInAFolderOpensAsText(t *testing.T) {
	t.Parallel()
	sh, folder := newShell(t), t.TempDir()
	page := `<title>Heron</title>` + html.EscapeString(markup) + `<h2 id="what it eats">Diet</h2>It eats minnows.`
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a #1.html"), []byte(page), 0o600))
	sh.run(0, "crawl", folder)

	b := startBrowser(t).newTab(t)
	b.open(sh.serve() + "?q=minnows")
	b.click(".hits a")
	b.await(":target", "Diet")
	b.await("article", markup)
}
