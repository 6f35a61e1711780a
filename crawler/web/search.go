package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/braid/braid/crawler/search"
)

// An answer is a page of results, as both the search page and its JSON give it.
type answer struct {
	Query string `json:"query"` // what was searched for; see [handler.answer]
	Page  int    `json:"page"`
	Pages int    `json:"pages"`
	search.Results

	pager pager
}

// answer runs the search in params. If that finds nothing, its last word may be
// half typed, so it is tried again as a prefix.
func (h *handler) answer(ctx context.Context, params url.Values) (answer, error) {
	p, err := newPager(params, search.DefaultLimit)
	if err != nil {
		return answer{}, err
	}
	req := search.Request{Query: params.Get("q"), Host: params.Get("host"), Limit: p.Limit, Offset: p.offset()}
	results, err := h.store.Search(ctx, req)
	if err != nil {
		return answer{}, err
	}
	last, _ := utf8.DecodeLastRuneInString(req.Query)
	if results.Total == 0 && unicode.In(last, unicode.Letter, unicode.Number, unicode.Mark) && len(req.Query) < search.MaxQueryBytes {
		longer := req
		longer.Query += "*"
		if results, err = h.store.Search(ctx, longer); err != nil {
			return answer{}, err
		}
		if results.Total > 0 {
			req = longer
		}
	}
	if results.Hits == nil {
		results.Hits = []search.Hit{} // an array in JSON
	}
	p.Total = results.Total
	return answer{Query: req.Query, Page: p.Page, Pages: p.Pages(), Results: results, pager: p}, nil
}

func (h *handler) serveSearchJSON(w http.ResponseWriter, r *http.Request) {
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
	frame
	Typed    string
	Host     string
	Hosts    []search.Host // to choose from; none if there is no choice
	Indexed  int           // pages
	Answer   answer
	Pager    pager
	Terms    search.Query
	JSON     string // the link to these results as JSON
	AllHosts string // the link to this search without its host
}

func (h *handler) serveSearch(w http.ResponseWriter, r *http.Request) {
	params, malformed := parameters(r)
	view := &searchView{
		frame:    frame{Tab: "search", Title: "Search"},
		Typed:    params.Get("q"),
		Host:     params.Get("host"),
		JSON:     "search.json?" + params.Encode(),
		AllHosts: "?q=" + url.QueryEscape(params.Get("q")),
	}
	hosts, err := h.store.Hosts(r.Context())
	view.setHosts(hosts)
	if strings.TrimSpace(view.Typed) == "" {
		view.Typed = ""
	} else if err == nil {
		view.Title = view.Typed + " · Search"
		view.Answer, err = h.answer(r.Context(), params)
		view.Pager, view.Terms = view.Answer.pager, search.Parse(view.Answer.Query)
	}
	h.render(w, r, &view.frame, view, cmp.Or(malformed, err))
}

// maxHostChoices keeps the filter usable, and the page small, on a wide crawl.
const maxHostChoices = 200

// setHosts offers the largest hosts, and the chosen one whatever its size.
func (v *searchView) setHosts(hosts []search.Host) {
	for _, host := range hosts {
		v.Indexed += host.Pages
	}
	if len(hosts) < 2 && v.Host == "" {
		return
	}
	hosts = slices.DeleteFunc(hosts, func(h search.Host) bool { return h.Name == "" }) // files
	slices.SortStableFunc(hosts, func(a, b search.Host) int { return b.Pages - a.Pages })
	v.Hosts = hosts[:min(len(hosts), maxHostChoices)]
	if v.Host != "" && !slices.ContainsFunc(v.Hosts, func(h search.Host) bool { return h.Name == v.Host }) {
		v.Hosts = append(v.Hosts, search.Host{Name: v.Host})
	}
}
