package web

import (
	"net/http"

	"github.com/braid/braid/crawler/store"
)

const (
	brokenPerPage  = 25
	shownReferrers = 3   // for each link, at first
	maxReferrers   = 200 // on request; a link in a footer has as many as the site has pages
)

type brokenView struct {
	frame
	Pager pager
	Links []brokenLink
}

type brokenLink struct {
	store.BrokenLink
	Shown, Folded []string // referrers
	Omitted       int
}

func (h *handler) serveBroken(w http.ResponseWriter, r *http.Request) {
	view := &brokenView{frame: frame{Tab: "broken", Title: "Broken links"}}
	h.render(w, r, &view.frame, view, h.fillBroken(r, view))
}

func (h *handler) fillBroken(r *http.Request, view *brokenView) (err error) {
	if view.Pager, err = newPager(r.URL.Query(), brokenPerPage); err != nil {
		return err
	}
	links, err := store.BrokenLinks(r.Context(), h.store)
	if err != nil {
		return err
	}
	view.Pager.Total = len(links)
	links = links[min(view.Pager.offset(), len(links)):]
	for _, link := range links[:min(view.Pager.Limit, len(links))] {
		all := link.Referrers
		shown, listed := min(len(all), shownReferrers), min(len(all), maxReferrers)
		view.Links = append(view.Links, brokenLink{link, all[:shown], all[shown:listed], len(all) - listed})
	}
	return nil
}
