package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/search"
)

// An answer is a page of results, as both the search page and its JSON give it.
type answer struct {
	Query string `json:"query"` // what was searched for, after any correction
	Page  int    `json:"page"`
	Pages int    `json:"pages"`
	search.Results

	Pager pager `json:"-"`
}

func (h *handler) answer(ctx context.Context, params url.Values) (answer, error) {
	p, err := newPager(params, search.DefaultLimit)
	if err != nil {
		return answer{}, err
	}
	results, err := h.store.Search(ctx, search.Request{
		Query: params.Get("q"), Typing: true,
		Host: params.Get("host"), Path: strings.TrimSpace(params.Get("path")), Lang: strings.TrimSpace(params.Get("lang")),
		Limit: p.Limit, Offset: p.offset(),
	})
	if results.Hits == nil {
		results.Hits = []search.Hit{} // an array in JSON
	}
	p.Total = results.Total
	return answer{Query: cmp.Or(results.Corrected, params.Get("q")), Page: p.Page, Pages: p.Pages(), Results: results, Pager: p}, err
}

func (h *handler) serveSearchJSON(w http.ResponseWriter, r *http.Request) {
	h.allowOrigin(w, r)
	w.Header().Set("Content-Type", "application/json")
	out := json.NewEncoder(w) // it fails only if the client has left
	var found answer
	params, err := parameters(r)
	if err == nil {
		found, err = h.answer(r.Context(), params)
	}
	if err != nil {
		status, problem := h.explain(r, err)
		w.WriteHeader(status)
		_ = out.Encode(map[string]string{"error": problem})
		return
	}
	_ = out.Encode(found)
}

type searchView struct {
	Typed   string
	Hosts   []string // to choose from; none if there is no choice
	Indexed int      // pages
	Answer  answer
	HasWord bool   // the query has a word to look for
	Shorter string // the start of a query that is too long
}

func (h *handler) searchPage(ctx context.Context, f *frame) (v searchView, err error) {
	f.Title = "Search"
	hosts, err := h.store.Hosts(ctx)
	for _, host := range hosts {
		v.Indexed += host.Pages
	}
	v.Hosts = hostChoices(hosts, f.Params.Get("host"))
	typed := f.Params.Get("q")
	if err != nil || strings.TrimSpace(typed) == "" {
		return v, err
	}
	v.Typed, f.Title = typed, brief(typed)+" · Search"
	if v.Answer, err = h.answer(ctx, f.Params); err == nil {
		v.HasWord = len(search.Parse(typed).Include) > 0
	} else if errors.Is(err, search.ErrBadRequest) {
		words := strings.Fields(fmt.Sprintf("%.80s", strings.TrimSpace(typed)))
		v.Shorter = strings.Join(words[:max(len(words)-1, 1)], " ") // the last may be cut
	}
	return v, err
}

// maxHostChoices keeps the menu usable, and the page small, on a wide crawl.
const maxHostChoices = 200

// hostChoices returns the largest hosts, and the chosen one whatever its size.
// They are in order of name, so that the menu stays still while a crawl runs.
func hostChoices(hosts []search.Host, chosen string) (names []string) {
	if len(hosts) < 2 && chosen == "" {
		return nil
	}
	hosts = slices.SortedStableFunc(slices.Values(hosts), func(a, b search.Host) int { return b.Pages - a.Pages })
	for _, host := range fold(hosts, maxHostChoices).Shown {
		names = append(names, host.Name)
	}
	names = slices.DeleteFunc(append(names, chosen), func(name string) bool { return name == "" }) // files have none
	slices.Sort(names)
	return slices.Compact(names)
}
