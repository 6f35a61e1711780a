package browsertest

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var screenshots = flag.String("screenshots", "", "save every page, at each width and in each scheme, in this `directory`")

func TestEveryPageFitsTheWindowInLightAndDark(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("unbroken", 12)
	mux := site(map[string]string{
		"/{$}": `<title>River</title><a href=gone-` + long + `>The source</a><a href=old>Herons</a><img src=map.png alt=Map>
			<a href=https://example.org/></a>` + links("otter/", 25),
		"/otter/{name}": `<title>Otter NAME</title>A page about one of them.<h2 id=habits>Habits</h2>Otters swim, and this one is ` + long +
			`. <a href=/gone>Its holt</a><a href=/deep/NAME></a>`,
	})
	mux.Handle("/old", http.RedirectHandler("/herons", http.StatusFound))
	origin, sh := serve(t, mux), newShell(t)
	sh.run(0, "crawl", origin, "--check", "--max-depth", "1")
	home := sh.serve()
	stalling, _ := stallingSite(t)
	watched := newShell(t).start("crawl", stalling, "--watch", "127.0.0.1:0", "--timeout", "10m").home()

	b := startBrowser(t).newTab(t)
	for name, page := range map[string]string{
		"start": home, "search": home + "?q=otetrs+swim", "filters": home + "?q=otter&path=/none/",
		"crawl": home + "crawl", "watch": watched + "crawl", "urls": home + "urls",
		"broken": home + "broken", "broken-by-page": home + "broken?by=page&limit=3",
		"why": home + "why?url=/old", "text": home + "text?url=" + url.QueryEscape(origin+"/otter/1"),
	} {
		b.open(page)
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
}
