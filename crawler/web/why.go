package web

import (
	"context"
	"strings"

	"github.com/braid/braid/crawler/account"
)

const shownReferrers = 10

type whyView struct {
	account.Explanation
	Mentions mentionList
}

func (h *handler) whyPage(ctx context.Context, f *frame) (whyView, error) {
	f.Title = "Why?"
	if strings.TrimSpace(f.Params.Get("url")) == "" {
		return whyView{}, nil
	}
	e, err := h.accounts.Why(ctx, f.Params.Get("url"))
	return whyView{e, listMentions(e.Mentions, shownReferrers)}, err
}
