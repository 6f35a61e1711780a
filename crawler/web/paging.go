package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/braid/braid/internal/human"
)

// Limits on the parameters page and limit.
const (
	maxPage  = 1_000_000
	maxLimit = 100
)

// A pager is one page of a list.
type pager struct {
	Page   int // from 1
	Limit  int
	Total  int // items in the whole list
	params url.Values
}

// parameters is r.URL.Query, except that it drops nothing in silence, and takes
// a semicolon as text.
func parameters(r *http.Request) (url.Values, error) {
	params, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return url.Values{}, badParameter("The address is malformed. Write a percent sign as %25.")
	}
	return params, nil
}

func newPager(params url.Values, defaultLimit int) (pager, error) {
	page, err := numberParameter(params, "page", 1, maxPage)
	if err != nil {
		return pager{}, err
	}
	limit, err := numberParameter(params, "limit", defaultLimit, maxLimit)
	return pager{Page: page, Limit: limit, params: params}, err
}

func numberParameter(params url.Values, name string, fallback, most int) (int, error) {
	if params.Get(name) == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(params.Get(name))
	if err != nil || n < 1 || n > most {
		return 0, badParameter(fmt.Sprintf("The %s must be a number from 1 to %s.", name, human.Number(most)))
	}
	return n, nil
}

func (p pager) offset() int { return (p.Page - 1) * p.Limit }

// cut returns the items of p's page, and takes note of their total.
func cut[T any](p *pager, items []T) []T {
	p.Total = len(items)
	items = items[min(p.offset(), len(items)):]
	return items[:min(p.Limit, len(items))]
}

// Pages returns the number of pages that the list fills.
func (p pager) Pages() int { return (p.Total + p.Limit - 1) / p.Limit }

// Previous returns the link to the page before, or "" if there is none. From
// past the end it leads to the last page.
func (p pager) Previous() string { return p.link(min(p.Page-1, p.Pages())) }

// Next returns the link to the page after, or "" if there is none.
func (p pager) Next() string { return p.link(p.Page + 1) }

func (p pager) link(page int) string {
	if page < 1 || page > p.Pages() {
		return ""
	}
	return amend(p.params, "page", strconv.Itoa(page))
}

// amend returns the link to the first page of the list that params select, with
// the given names and values put in. An empty value takes its name out.
func amend(params url.Values, pairs ...string) string {
	params = maps.Clone(params)
	params.Del("page")
	for pair := range slices.Chunk(pairs, 2) {
		params.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(params, func(_ string, values []string) bool { return values[0] == "" })
	return "?" + params.Encode()
}
