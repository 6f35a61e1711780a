package graph

import "github.com/braid/braid/crawler/store"

// A Quota keeps the limit on pages for a session that is its crawl's only worker.
type Quota struct {
	earlier int // the pages that earlier runs requested
}

// Fill completes supply from its Counts.
func (q *Quota) Fill(supply *store.Supply, demand store.Demand) {
	if demand.Requested == 0 {
		q.earlier = supply.Counts.Requested()
	}
	supply.Left = max(0, demand.MaxPages-q.earlier-demand.Requested)
	supply.Allowed, supply.Done = supply.Left, supply.Counts.Queued == 0
}
