package search_test

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/braid/braid/bench/search/peer"
	"github.com/braid/braid/crawler/search"
)

var sample = flag.Uint64("sample", 2027, "the `seed` that picks the pages to find by name")

var (
	siteSuffix    = regexp.MustCompile(` \(Java SE 17 & JDK 17\)$| — Python [\d.]+ documentation$`)
	sectionNumber = regexp.MustCompile(`^((Chapter|Appendix|Part) \w+\.|[A-Z\d]+(\.\d+)*\.) `)
)

// BenchmarkFindByName looks up 200 random pages of a site by name, among all
// three sites, and reports the share that come in the top three. A name is a
// title without its section number, its subtitle and the site's suffix:
// "ConcurrentHashMap", "Index Types", "argparse". Names that several pages share,
// such as "Introduction", stay in the sample.
// bleve is set up as in the Search benchmark, with titles boosted.
func BenchmarkFindByName(b *testing.B) {
	braid, bleve := allSites.openEngines(b)
	bySite := map[string][]peer.Page{}
	for _, page := range allSites.pages(b) {
		site := "postgresql" // whose titles have no suffix
		if suffix := siteSuffix.FindString(page.Title); strings.Contains(suffix, "Java") {
			site = "jdk"
		} else if suffix != "" {
			site = "python"
		}
		bySite[site] = append(bySite[site], page)
	}
	for _, site := range []string{"jdk", "python", "postgresql"} {
		pages := bySite[site]
		var names, urls []string
		for _, i := range rand.New(rand.NewPCG(*sample, 4)).Perm(len(pages))[:200] {
			name, _, _ := strings.Cut(siteSuffix.ReplaceAllString(pages[i].Title, ""), " — ")
			names, urls = append(names, sectionNumber.ReplaceAllString(name, "")), append(urls, pages[i].URL)
		}
		for _, e := range []engine{braid, bleve} {
			b.Run(site+"/"+e.name, func(b *testing.B) {
				asked, found := 0, 0
				timeEach(b, names, func(name string) {
					hits, want := ask(b, e, name).Hits, urls[asked%len(urls)]
					if asked++; slices.ContainsFunc(hits[:min(3, len(hits))], func(h search.Hit) bool { return h.URL == want }) {
						found++
					} else if testing.Verbose() && asked <= len(names) {
						b.Logf("missed %q, %s", name, want)
					}
				})
				b.ReportMetric(100*float64(found)/float64(asked), "top3-%")
			})
		}
	}
}
