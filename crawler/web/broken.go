package web

import (
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/store"
)

const (
	cardsPerPage   = 25
	shownMentions  = 3   // of a link, at first
	maxMentions    = 200 // on request; a link in a footer has as many as the site has pages
	shownFaults    = 10  // of a page, at first
	shownUnchecked = 20  // URLs for each cause
)

type brokenView struct {
	store.LinkReport // whatever the filter

	Matches   int // broken links that pass the filter
	Pager     pager
	ByLink    []linkCard
	ByPage    []pageCard
	Unchecked []uncheckedItem
}

type linkCard struct {
	store.BrokenLink
	Mentions mentionList
}

type pageCard struct {
	Page   string
	Count  int
	Faults folded[store.Fault]
}

type uncheckedItem struct {
	What string
	URLs folded[string]
}

// A mentionList is a list of the places that link to a URL, cut to a usable length.
type mentionList struct {
	folded[store.Mention]
	Omitted int
}

func listMentions(all []store.Mention, shown int) mentionList {
	listed := fold(all, maxMentions)
	return mentionList{fold(listed.Shown, shown), len(listed.Rest)}
}

func (h *handler) brokenPage(ctx context.Context, f *frame) (v brokenView, err error) {
	f.Title = "Broken links"
	if v.Pager, err = newPager(f.Params, cardsPerPage); err != nil {
		return v, err
	}
	links, err := h.accounts.Links(ctx)
	if err != nil {
		return v, err
	}
	v.LinkReport = links.LinkReport
	for _, item := range links.Unchecked {
		v.Unchecked = append(v.Unchecked, uncheckedItem{item.What, fold(item.URLs, shownUnchecked)})
	}
	report := narrow(links.LinkReport, newFilter(f.Params.Get("q")))
	v.Matches = len(report.Broken)
	if f.Params.Get("by") != "page" {
		for _, link := range cut(&v.Pager, report.Broken) {
			v.ByLink = append(v.ByLink, linkCard{link, listMentions(report.Mentions[link.URL], shownMentions)})
		}
		return v, nil
	}
	pages := report.ByPage()
	for _, page := range cut(&v.Pager, pages) {
		shown := shownFaults
		if len(pages) == 1 {
			shown = len(page.Faults)
		}
		v.ByPage = append(v.ByPage, pageCard{page.Page, len(page.Faults), fold(page.Faults, shown)})
	}
	return v, nil
}

// narrow keeps the links that match, and of the others the mentions that do.
func narrow(report store.LinkReport, wanted filter) store.LinkReport {
	narrowed := store.LinkReport{Mentions: map[string][]store.Mention{}}
	for _, link := range report.Broken {
		mentions := report.Mentions[link.URL]
		if !wanted.matches(link.URL, link.Error) {
			mentions = slices.DeleteFunc(slices.Clone(mentions), func(m store.Mention) bool { return !wanted.matches(m.Page, m.Href, m.Text) })
			if len(mentions) == 0 {
				continue
			}
		}
		narrowed.Broken, narrowed.Mentions[link.URL] = append(narrowed.Broken, link), mentions
	}
	return narrowed
}

// A filter is text to look for in a list's entries.
type filter string

func newFilter(typed string) filter { return filter(comparisonForm(strings.TrimSpace(typed))) }

func (f filter) matches(fields ...string) bool {
	return f == "" || slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(comparisonForm(field), string(f)) })
}

// comparisonForm lets a URL match whether it was pasted escaped or typed as it is shown.
func comparisonForm(text string) string { return strings.ToLower(readable(text)) }
