package store

import (
	"context"
	"maps"
	"slices"
)

// ReportLinks works out the state of a crawl's links.
func ReportLinks(ctx context.Context, r Reader) (LinkReport, error) {
	links, err := BrokenLinks(ctx, r)
	if err != nil {
		return LinkReport{}, err
	}
	counts, err := r.Counts(ctx)
	report := LinkReport{Broken: links, Mentions: map[string][]Mention{}, Pages: counts.Outcomes[OK], Checked: counts.Requested()}
	for _, link := range links {
		for _, page := range link.Referrers {
			report.Mentions[link.URL] = append(report.Mentions[link.URL], Mention{Page: page})
		}
	}
	return report, err
}

// BrokenLinks returns the broken links of a crawl, in the order in which they
// were found. A URL to which nothing links is left out, unless it is a seed.
func BrokenLinks(ctx context.Context, r Reader) ([]BrokenLink, error) {
	var pages []Page
	var urls []string
	for page, err := range r.Pages(ctx, Filter{Outcome: Broken, Brief: true}) {
		if err != nil {
			return nil, err
		}
		pages, urls = append(pages, page), append(urls, page.URL)
	}
	graph, err := referrersThroughRedirects(ctx, r, urls)
	if err != nil {
		return nil, err
	}
	var links []BrokenLink
	for _, page := range pages {
		if referrers := pagesLeadingTo(page.URL, graph); len(referrers) > 0 || page.Depth == 0 && !page.Sitemap {
			links = append(links, BrokenLink{URL: page.URL, Status: page.Status, Error: page.Error, Referrers: referrers})
		}
	}
	return links, nil
}

// referrersThroughRedirects returns the referrers of urls and of every redirect
// that leads to one of them.
func referrersThroughRedirects(ctx context.Context, r Reader, urls []string) (map[string][]Referrer, error) {
	graph := map[string][]Referrer{}
	for len(urls) > 0 {
		found, err := r.Referrers(ctx, urls)
		if err != nil {
			return nil, err
		}
		for _, url := range urls {
			graph[url] = found[url]
		}
		urls = nil
		for _, referrers := range found {
			for _, from := range referrers {
				if _, asked := graph[from.URL]; from.Redirect && !asked {
					urls = append(urls, from.URL)
				}
			}
		}
	}
	return graph, nil
}

func pagesLeadingTo(url string, graph map[string][]Referrer) []string {
	pages, seen := map[string]bool{}, map[string]bool{url: true}
	for todo := []string{url}; len(todo) > 0; todo = todo[1:] {
		for _, from := range graph[todo[0]] {
			if !from.Redirect {
				pages[from.URL] = true
			} else if !seen[from.URL] {
				seen[from.URL] = true
				todo = append(todo, from.URL)
			}
		}
	}
	return slices.Sorted(maps.Keys(pages))
}
