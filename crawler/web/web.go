// Package web shows a crawl in the browser: a site search, the crawl at work, its
// broken links and what became of each URL. It only reads, and its pages load
// nothing from elsewhere.
package web

import (
	"cmp"
	"context"
	"embed"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
)

// Options adjusts a [Handler]. The zero value is ready to use.
type Options struct {
	// Status reports on a crawl in this process: pass the Crawler's Status
	// method. Without it the crawl page shows only what the store knows.
	Status func() crawler.Status
	// AllowOrigins lists the origins, such as "https://example.org", whose pages
	// may read search.json, each as from [ParseOrigin]. By default none may.
	AllowOrigins []string
	// Timeout limits the work for one request. The default is 10 s.
	Timeout time.Duration
	// Logger is told of failures of the store, whose details visitors do not
	// see. The default is [slog.Default].
	Logger *slog.Logger
}

// Handler serves the pages for a crawl:
//
//	/             search: ?q=words&host=example.org&path=/docs/&lang=en&page=2&limit=10
//	/search.json  the same results as JSON
//	/crawl        its state and progress
//	/broken       broken links: ?by=page&q=filter
//	/urls         the URLs behind a count: ?outcome=skipped&q=filter
//	/why          what became of a URL: ?url=address
//	/text         a page's stored text: ?url=address
//
// It looks only at the last element of a path and its links are relative, so it
// works under any prefix, with or without [http.StripPrefix]. It leaves
// authentication and the Host header to the server; see [Serve].
func Handler(crawl store.Reader, opts Options) http.Handler {
	opts.Timeout = cmp.Or(opts.Timeout, 10*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	return &handler{Options: opts, store: crawl, accounts: account.NewReader(crawl)}
}

type handler struct {
	Options
	store    store.Reader
	accounts *account.Reader
	history  history
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "These pages are read-only.", http.StatusMethodNotAllowed)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), h.Timeout)
	defer cancel()
	r = r.WithContext(ctx)

	switch _, name := path.Split(r.URL.Path); name {
	case "":
		if !redirectToSlash(w, r) {
			servePage(h, w, r, "search", h.searchPage)
		}
	case "search.json":
		h.serveSearchJSON(w, r)
	case "crawl":
		servePage(h, w, r, name, h.crawlPage)
	case "broken":
		servePage(h, w, r, name, h.brokenPage)
	case "urls":
		servePage(h, w, r, name, h.urlsPage)
	case "why":
		servePage(h, w, r, name, h.whyPage)
	case "text":
		servePage(h, w, r, name, h.textPage)
	default:
		serveAsset(w, r, name)
	}
}

// redirectToSlash sends a request for the bare prefix to the prefix with a
// slash, without which relative links would miss. It reports whether it did.
func redirectToSlash(w http.ResponseWriter, r *http.Request) bool {
	asked, err := url.ParseRequestURI(r.RequestURI)
	if r.URL.Path != "" || err != nil || asked.Path == "" || strings.HasSuffix(asked.Path, "/") {
		return false
	}
	// http.Redirect would resolve this against the stripped path.
	w.Header().Set("Location", (&url.URL{Path: "./" + path.Base(asked.Path) + "/", RawQuery: asked.RawQuery}).String())
	w.WriteHeader(http.StatusTemporaryRedirect)
	return true
}

//go:embed assets templates
var files embed.FS

var assetTypes = map[string]string{
	"style.css": "text/css; charset=utf-8",
	"live.js":   "text/javascript; charset=utf-8",
	"icon.svg":  "image/svg+xml",
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	contentType, ok := assetTypes[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(w, r, files, "assets/"+name)
}
