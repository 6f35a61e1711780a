// Command collycrawl is the peer in the crawl benchmarks: colly as a careful
// user would tune it, optionally indexing with goquery and bleve. It stays on
// its seed's origin, and prints how many pages it indexed.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"
	"github.com/gocolly/colly/v2"
)

func main() {
	indexDir := flag.String("index", "", "build a bleve index in this directory")
	parallelism := flag.Int("parallelism", 4, "requests at a time")
	flag.Parse()
	seed, err := url.Parse(flag.Arg(0))
	check(err)
	origin := seed.Scheme + "://" + seed.Host + "/"

	c := colly.NewCollector(colly.Async(), colly.AllowedDomains(seed.Hostname()), colly.MaxBodySize(0))
	c.WithTransport(&http.Transport{MaxIdleConnsPerHost: *parallelism})
	check(c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: *parallelism}))
	c.OnResponseHeaders(func(r *colly.Response) {
		if !strings.Contains(r.Headers.Get("Content-Type"), "html") {
			r.Request.Abort()
		}
	})

	// Resolving and visiting are slow in colly, so it sees each link only once.
	var written, resolved sync.Map
	c.OnHTML("html", func(e *colly.HTMLElement) {
		path := e.Request.URL.Path
		dir := path[:strings.LastIndexByte(path, '/')]
		e.DOM.Find("a[href], area[href]").Each(func(_ int, link *goquery.Selection) {
			href, _, _ := strings.Cut(link.AttrOr("href", ""), "#")
			if href == "" || !isNew(&written, dir+" "+href) {
				return
			}
			if u := e.Request.AbsoluteURL(href); strings.HasPrefix(u, origin) && isNew(&resolved, u) {
				_ = c.Visit(u) // the benchmark checks what was fetched
			}
		})
	})

	if *indexDir != "" {
		index := newIndexer(*indexDir)
		defer func() { fmt.Println(index.close()) }()
		c.OnHTML("html", func(e *colly.HTMLElement) {
			body := e.DOM.ChildrenFiltered("body")
			body.Find("script, style").Remove()
			index.pages <- page{e.Request.URL.String(), e.DOM.ChildrenFiltered("head").Find("title").Text(), body.Text()}
		})
	}
	check(c.Visit(seed.String()))
	c.Wait()
}

func isNew(set *sync.Map, key string) bool {
	_, loaded := set.LoadOrStore(key, nil)
	return !loaded
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
