package record

import (
	"sync"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// followForCheck has a checking crawl follow all of e's links, where any other would follow none.
func (m *Maker) followForCheck(e *Entry) {
	if e.NoFollow = !m.Extractor.Check; e.NoFollow {
		return
	}
	for link := range e.Page.Links {
		e.CheckOnly.Add(link)
	}
}

// isProvisional reports whether j is read again should an ordinary path reach it. It may
// lead elsewhere by then, so its present links must bring nothing into the search.
func (m *Maker) isProvisional(j *job.Job) bool {
	return j.Task.IsCheckOnly() && m.PageDetail == store.Complete
}

// resources returns those of the links of page that a crawl finds only if it is checking.
//
// A page keeps no reference for an <a> without text or in a menu, if a <link rel=next>
// or the like has named its target before. If exact is set and such a target may be
// a page of the crawl, source is read again as any other crawl would read it.
func (m *Maker) resources(page *extract.Page, source extract.Source, exact bool) (resources store.LinkSet) {
	var followed, doubtful store.LinkSet
	for link, name := range page.References.Elements() {
		switch element := string(name); {
		case link == store.Malformed:
		case store.Navigates(element):
			followed.Add(link)
		case exact && (element == "link" || element == "object" || element == "embed"):
			doubtful.Add(link)
		}
	}
	plain := sync.OnceValue(func() map[string]bool {
		links := map[string]bool{}
		for _, url := range m.plain.Page(source, extract.LinksOnly).Links {
			links[url] = true
		}
		return links
	})
	for link, url := range page.Links {
		if followed.Has(link) {
			continue
		}
		mayBePage := doubtful.Has(link) && url != source.URL && !weburl.IsResource(url) && m.Scope.KindOf(url) == scope.Page
		if !mayBePage || !plain()[url] {
			resources.Add(link)
		}
	}
	return resources
}
