package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/search"
)

// templates are parsed on first use, so that a program which links this package
// does not start more slowly.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).ParseFS(files, "templates/*.html"))
})

// A frame is what every page has.
type frame struct {
	Name    string // of its template
	Title   string
	Params  url.Values
	Account account.Account
	Problem string // why it has no content
}

// Running reports whether the crawl is under way, so that the page will change.
func (f *frame) Running() bool { return f.Account.State == account.Running }

// servePage writes the page whose content comes from fill. If that fails, the
// page explains why, and still shows what fill has returned.
func servePage[V any](h *handler, w http.ResponseWriter, r *http.Request, name string, fill func(context.Context, *frame) (V, error)) {
	page := struct {
		*frame
		View V
	}{frame: &frame{Name: name}}
	var malformed, err error
	page.Params, malformed = parameters(r)
	if page.Account, err = h.accounts.Account(r.Context()); err == nil {
		page.View, err = fill(r.Context(), page.frame)
	}
	status := http.StatusOK
	if err := cmp.Or(malformed, err); err != nil {
		status, page.Problem = h.explain(r, err)
	}
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, name+".html", page); err != nil {
		status, problem := h.explain(r, err)
		http.Error(w, problem, status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // it fails only if the client has left
}

// A badParameter is a mistake in a request, worded for the visitor.
type badParameter string

func (e badParameter) Error() string { return string(e) }

var errNoText = errors.New("no stored text")

// explain returns the status for a failed request, and a sentence for the visitor.
func (h *handler) explain(r *http.Request, err error) (status int, problem string) {
	var bad badParameter
	switch {
	case errors.As(err, &bad):
		return http.StatusBadRequest, bad.Error()
	case errors.Is(err, search.ErrBadRequest):
		return http.StatusBadRequest, "That is too long for a search. Keep the few words that matter most, or one sentence in quotes."
	case errors.Is(err, account.ErrNotURL):
		return http.StatusBadRequest, "That is not the address of a page. Paste one such as https://example.org/docs/."
	case errors.Is(err, errNoText):
		return http.StatusNotFound, "The crawl has no text for this page."
	case r.Context().Err() != nil:
		return http.StatusServiceUnavailable, "That took too long. Please try again."
	}
	h.Logger.ErrorContext(r.Context(), "request failed", "path", r.URL.Path, "error", err)
	return http.StatusInternalServerError, "The crawl could not be read. The server's log has the cause."
}

// A folded list shows its first items, and the rest on request or not at all.
type folded[T any] struct{ Shown, Rest []T }

func fold[T any](items []T, shown int) folded[T] {
	shown = min(shown, len(items))
	return folded[T]{items[:shown], items[shown:]}
}
