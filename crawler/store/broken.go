package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// BrokenLinks returns the Broken of [ReportLinks].
func BrokenLinks(ctx context.Context, r Reader) ([]BrokenLink, error) {
	report, err := ReportLinks(ctx, r)
	return report.Broken, err
}

// ReportLinks works out the state of a crawl's links. A broken URL to which
// nothing links is left out, unless it is a seed. For a checking crawl, so is all
// that only earlier runs could reach, so that a kept store reports what a new one
// would. It reads every record, and also every link if some URL is broken or the
// crawl was checking.
func ReportLinks(ctx context.Context, r Reader) (LinkReport, error) {
	a, err := newAudit(ctx, r, nil)
	if err != nil {
		return LinkReport{}, err
	}
	if orphans := a.targets.orphans(); len(orphans) > 0 {
		if a, err = newAudit(ctx, r, orphans); err != nil {
			return LinkReport{}, err
		}
	}
	targets := a.targets
	setup, err := r.Setup(ctx)
	if err != nil {
		return LinkReport{}, err
	}
	report := LinkReport{Broken: a.broken(), Mentions: a.mentions, MissingPrefix: missingPrefix(targets, setup.Seeds)}
	report.Pages, report.Checked = targets.count()
	if gap, found := misfit(targets, setup.Seeds); found {
		report.Unchecked, report.MissingPrefix = []Unchecked{gap}, ""
		for _, url := range gap.URLs {
			targets.get(url).linked = false // or it would be listed again
		}
	}
	others, err := a.unchecked(ctx, r, setup.Seeds)
	report.Unchecked = append(report.Unchecked, others...)
	return report, err
}

// MentionsOf returns the places that link to url, directly or through redirects,
// sorted by page. It reads every link.
func MentionsOf(ctx context.Context, r Reader, url string) ([]Mention, error) {
	targets, err := readTargets(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	var mentions []Mention
	err = targets.eachLink(ctx, r, func(page *target, ref Reference, to *target) {
		if to == nil || page.standIn {
			return
		}
		chain := targets.chain(to)
		if i := slices.IndexFunc(chain, func(t *target) bool { return t.url == url }); i >= 0 {
			mentions = append(mentions, newMention(page, ref, chain[:i]))
		}
	})
	sortMentions(mentions)
	return mentions, err
}

// An audit gathers what is wrong with links, one link at a time.
type audit struct {
	targets    *targets
	mentions   map[string][]Mention
	unrecorded []BrokenLink // those that are no record: fragments and malformed hrefs

	// What could not be judged. A URL may be listed many times.
	unreadFragments []string // in targets whose anchors are not known
	scriptRoutes    []string // fragments like #/path
	uninspected     []string // pages that no checking crawl has read
}

// newAudit examines the links of every record but those omitted.
func newAudit(ctx context.Context, r Reader, omitted map[string]bool) (*audit, error) {
	targets, err := readTargets(ctx, r, omitted)
	if err != nil {
		return nil, err
	}
	a := &audit{targets: targets, mentions: map[string][]Mention{}}
	if targets.checking || slices.ContainsFunc(targets.recorded, func(t *target) bool { return t.outcome == Broken }) {
		err = targets.eachLink(ctx, r, a.examine)
	}
	return a, err
}

// examine judges one link of page. Its target is nil if it is malformed.
func (a *audit) examine(page *target, ref Reference, to *target) {
	if to == nil {
		a.examineMalformed(page, ref)
		return
	}
	chain := a.targets.chain(to)
	end := chain[len(chain)-1]
	if page.standIn {
		a.examineListed(page, to, end)
		return
	}
	end.linked = true
	to.noteLink(page, ref.Href)
	switch {
	case end.outcome == Broken:
		a.mentions[end.url] = append(a.mentions[end.url], newMention(page, ref, chain))
	case page.inspected && end.hasContent():
		a.examineFragment(page, ref, chain)
	}
	if last := len(a.uninspected) - 1; page.html && !page.inspected && (last < 0 || a.uninspected[last] != page.url) {
		a.uninspected = append(a.uninspected, page.url)
	}
}

func (a *audit) examineMalformed(page *target, ref Reference) {
	if !a.targets.checking {
		return // its links are read only if something else is broken
	}
	cause := "not a valid URL"
	if weburl.IsDiskPath(ref.Href) {
		cause = "a file on its author's disk, which a web page cannot open"
	}
	a.addUnrecorded(BrokenLink{URL: ref.Href, Error: cause}, newMention(page, ref, nil))
}

// examineListed judges an entry of a folder's listing. That is no link which a reader
// could follow, but it shows files that cannot be read, and stubs that lead nowhere.
func (a *audit) examineListed(listing, file, end *target) {
	if file.standIn || !strings.HasSuffix(listing.url, "/") {
		return
	}
	if end.linked = true; end.outcome == Broken {
		from := listing.url
		if file != end {
			from = file.url
		}
		a.mentions[end.url] = append(a.mentions[end.url], Mention{Page: from})
	}
}

func (a *audit) examineFragment(page *target, ref Reference, chain []*target) {
	end, fragment := chain[len(chain)-1], weburl.Fragment(ref.Href)
	for _, hop := range chain {
		if hop.outcome == Redirect {
			for own := range hop.anchors.All() {
				fragment = own // which replaces that of the link
			}
		}
	}
	if !Navigates(ref.Element) || end.has(fragment) {
		return
	}
	// The URL is the one that a browser would show.
	shown := chain[slices.IndexFunc(chain, func(t *target) bool { return t == end || t.outcome != Redirect })]
	switch url := shown.url + "#" + fragment; {
	case !end.inspected || end.outcome == Truncated:
		a.unreadFragments = append(a.unreadFragments, url)
	case isRoute(fragment):
		a.scriptRoutes = append(a.scriptRoutes, url)
	default:
		a.addUnrecorded(BrokenLink{URL: url, Status: end.status, Error: "the page has no such fragment"}, newMention(page, ref, chain))
	}
}

func (a *audit) addUnrecorded(link BrokenLink, mention Mention) {
	if a.mentions[link.URL] == nil {
		a.unrecorded = append(a.unrecorded, link)
	}
	a.mentions[link.URL] = append(a.mentions[link.URL], mention)
}

// broken lists the broken records in the order in which they were found, and then the rest.
func (a *audit) broken() (links []BrokenLink) {
	for _, t := range a.targets.recorded {
		if t.outcome == Broken && (t.seed || a.mentions[t.url] != nil) {
			links = append(links, BrokenLink{URL: t.url, Status: t.status, Error: t.cause})
		}
	}
	links = append(links, a.unrecorded...)
	for i := range links {
		link := &links[i]
		sortMentions(a.mentions[link.URL])
		for _, mention := range a.mentions[link.URL] {
			link.Referrers = append(link.Referrers, mention.Page)
		}
		link.Referrers = slices.Compact(link.Referrers)
	}
	return links
}

// newMention copies the strings of ref, which share the memory of all its page's.
func newMention(page *target, ref Reference, chain []*target) Mention {
	m := Mention{Page: page.url, Href: strings.Clone(ref.Href), Text: strings.Clone(ref.Text), Element: strings.Clone(ref.Element)}
	for _, t := range chain {
		if t.outcome == Redirect {
			m.Redirects = append(m.Redirects, t.url)
		}
	}
	return m
}

func sortMentions(mentions []Mention) {
	slices.SortStableFunc(mentions, func(a, b Mention) int { return cmp.Compare(a.Page, b.Page) })
}
