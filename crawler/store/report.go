package store

import (
	"cmp"
	"maps"
	"slices"
)

// A LinkReport says which of a crawl's links are broken, and which were not
// checked. It comes from [ReportLinks].
type LinkReport struct {
	// Broken has each broken URL once. Its length is the number of broken links.
	Broken []BrokenLink

	// Mentions says where each of those is written, by its URL, sorted by page.
	Mentions map[string][]Mention

	Pages     int         // the HTML pages whose links were read; with none, nothing was checked
	Checked   int         // the URLs that were asked for
	Unchecked []Unchecked // one for each cause; never empty, as no check covers everything

	// MissingPrefix, such as "/project/", is a path with which most of a folder's links
	// begin, and that leads to nothing in it. The site was probably built for that base URL.
	MissingPrefix string
}

// A BrokenLink is a URL that could not be retrieved, a URL with a fragment that
// its page lacks, or an href that cannot be parsed or names a file on a disk.
type BrokenLink struct {
	URL       string
	Status    int // 0 with no response
	Error     string
	Referrers []string // the pages and sitemaps that link to it, directly or through redirects; sorted
}

// A Mention is a place at which a broken link is written.
type Mention struct {
	Page string // the URL of the page or sitemap

	// These are empty for a sitemap, and for a record of the first store format.
	Href    string // as the page wrote it
	Text    string // the link's text, or an image's alt
	Element string // such as "a" or "img"

	Redirects []string // the URLs that redirected on the way to the broken one, in order
}

// Unchecked is something that a [LinkReport] cannot vouch for.
type Unchecked struct {
	What string   // the number and the cause, such as "3 URLs are still queued"
	URLs []string // those concerned, if they are known; sorted

	// Failed means that they should have been checked, but the proxy or this machine
	// failed, or a folder's base URL is not the one for which its site was built. They
	// are not known to be broken, yet the check must not pass.
	Failed bool
}

// PageFaults are the broken links of one page.
type PageFaults struct {
	Page   string
	Faults []Fault
}

// A Fault is one mention of a broken link.
type Fault struct {
	Link *BrokenLink
	Mention
}

// ByPage regroups the report by the pages that need mending, sorted by URL. A
// broken seed that no page mentions is left out.
func (r LinkReport) ByPage() []PageFaults {
	byPage := map[string]PageFaults{}
	for i := range r.Broken {
		link := &r.Broken[i]
		for _, mention := range r.Mentions[link.URL] {
			byPage[mention.Page] = PageFaults{mention.Page, append(byPage[mention.Page].Faults, Fault{link, mention})}
		}
	}
	return slices.SortedFunc(maps.Values(byPage), func(a, b PageFaults) int { return cmp.Compare(a.Page, b.Page) })
}
