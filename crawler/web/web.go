// Package web shows a crawl in the browser: a site search, the pipeline at work,
// and the broken links. It only reads, and its pages load nothing from elsewhere.
package web

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

// Options adjusts a [Handler]. The zero value is ready to use.
type Options struct {
	// Status reports on a crawl in this process: pass the Crawler's Status
	// method. Without it the crawl page shows only what the store knows.
	Status func() crawler.Status
	// Timeout limits the work for one request. The default is 10 s.
	Timeout time.Duration
	// Logger is told of failures of the store, whose details visitors do not
	// see. The default is [slog.Default].
	Logger *slog.Logger
}

// Handler serves the pages for a crawl:
//
//	/             search: ?q=words&host=example.org&page=2&limit=10
//	/search.json  the same results as JSON
//	/crawl        progress
//	/broken       broken links
//
// It looks only at the last element of a path and its links are relative, so it
// works under any prefix, with or without [http.StripPrefix]. It leaves
// authentication and the Host header to the server; see [Serve].
func Handler(crawl store.Reader, opts Options) http.Handler {
	opts.Timeout = cmp.Or(opts.Timeout, 10*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	return &handler{Options: opts, store: crawl}
}

type handler struct {
	Options
	store   store.Reader
	history history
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
			h.serveSearch(w, r)
		}
	case "search.json":
		h.serveSearchJSON(w, r)
	case "crawl":
		h.serveCrawl(w, r)
	case "broken":
		h.serveBroken(w, r)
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

// templates are parsed on first use, so that a program which links this package
// does not start more slowly.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))
})

// A frame is what every page has.
type frame struct {
	Tab     string // the page's template, and its entry in the navigation
	Title   string
	Problem string // why the page has no content
}

// render writes the page for view, which embeds f. If err is not nil the page
// explains it.
func (h *handler) render(w http.ResponseWriter, r *http.Request, f *frame, view any, err error) {
	status := http.StatusOK
	if err != nil {
		status, f.Problem = h.explain(r, err)
	}
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, f.Tab+".html", view); err != nil {
		status, problem := h.explain(r, err)
		http.Error(w, problem, status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // it fails only if the client has left
}

// A badParameter is a mistake in a request, worded for the visitor.
type badParameter string

func (e badParameter) Error() string { return string(e) }

// explain returns the status for a failed request, and a sentence for the visitor.
func (h *handler) explain(r *http.Request, err error) (status int, problem string) {
	var bad badParameter
	switch {
	case errors.As(err, &bad):
		return http.StatusBadRequest, bad.Error()
	case errors.Is(err, search.ErrBadRequest):
		return http.StatusBadRequest, "That query is too long. The limit is " + human.Count(search.MaxQueryBytes, "byte") + "."
	case r.Context().Err() != nil:
		return http.StatusServiceUnavailable, "That took too long. Please try again."
	}
	h.Logger.ErrorContext(r.Context(), "request failed", "path", r.URL.Path, "error", err)
	return http.StatusInternalServerError, "The crawl could not be read. The server's log has the cause."
}
