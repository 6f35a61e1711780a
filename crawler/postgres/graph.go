package postgres

import "github.com/braid/braid/crawler/store"

// A graphResult is the SQL type result.
type graphResult struct {
	ID        int64         `json:"id"`
	Host      int64         `json:"host"`
	Depth     int           `json:"depth"`
	Sitemap   bool          `json:"sitemap"`
	Outcome   store.Outcome `json:"outcome,omitempty"`
	Detail    store.Detail  `json:"detail"`
	Listed    bool          `json:"listed"`
	Charged   bool          `json:"charged"`
	Follow    bool          `json:"follow"`
	Inspected bool          `json:"inspected"`
	Failure   store.Failure `json:"failure,omitzero"`
	Target    string        `json:"target,omitempty"`
	Trail     string        `json:"trail"`
}

func graphResults(results []result) []graphResult {
	rows := make([]graphResult, len(results))
	for i, r := range results {
		row := &rows[i]
		row.ID, row.Host, row.Depth, row.Sitemap = r.Task.ID, r.host, r.Task.Depth, r.Task.Sitemap
		if r.Keep {
			row.Failure = r.Failure
			continue
		}
		row.Outcome, row.Detail, row.Listed, row.Follow = r.Page.Outcome, r.Detail, !r.Unlisted, !r.NoFollow
		row.Inspected = r.Page.Inspected
		row.Charged = row.Listed && row.Outcome.Requested()
		if row.Follow && row.Outcome == store.Redirect && len(r.Page.Links) > 0 {
			row.Target, row.Trail = r.Page.Links[0], r.LinkTrail
		}
	}
	return rows
}

// offers are the links of some results, each once: in order of first mention,
// with the first trail and the least depth that any result gives it.
type offers struct {
	links, trails []string
	depths        []int64
	admitted      []bool
}

func mergeOffers(results []result, admit func(string) bool) offers {
	var o offers
	index := make(map[string]int)
	for _, r := range results {
		if r.Keep {
			continue
		}
		for n, link := range r.Page.Links {
			depth := int64(store.LinkDepth(r.Task.Depth, r.Page.Outcome, r.CheckOnly.Has(n)))
			i, seen := index[link]
			if !seen {
				i, index[link] = len(o.links), len(o.links)
				o.links, o.trails = append(o.links, link), append(o.trails, "")
				o.depths, o.admitted = append(o.depths, store.NoDepth), append(o.admitted, false)
			}
			switch {
			case r.NoFollow:
			case o.depths[i] == store.NoDepth:
				o.depths[i], o.trails[i], o.admitted[i] = depth, r.LinkTrail, admit(link)
			default:
				o.depths[i] = min(o.depths[i], depth)
			}
		}
	}
	return o
}
