package web

import (
	"cmp"
	"context"

	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
)

const urlsPerPage = 50

type urlsView struct {
	Pager pager
	Pages []store.Page
}

func (h *handler) urlsPage(ctx context.Context, f *frame) (v urlsView, err error) {
	list := account.List{Group: account.Group(f.Params.Get("outcome")), Cause: f.Params.Get("cause")}
	f.Title = "URLs: " + brief(cmp.Or(string(list.Group), "all"))
	if v.Pager, err = newPager(f.Params, urlsPerPage); err != nil {
		return v, err
	}
	wanted := newFilter(f.Params.Get("q"))
	total, counted := f.Account.Size(list)
	for page, err := range h.accounts.Pages(ctx, list) {
		if err != nil {
			return v, err
		} else if !wanted.matches(page.URL, page.Error, page.Title) {
			continue
		}
		if v.Pager.Total++; v.Pager.Total > v.Pager.offset() && len(v.Pages) < v.Pager.Limit {
			v.Pages = append(v.Pages, page)
		}
		if len(v.Pages) == v.Pager.Limit && counted && wanted == "" {
			v.Pager.Total = max(v.Pager.Total, total)
			break
		}
	}
	return v, nil
}
