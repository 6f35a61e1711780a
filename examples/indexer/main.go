// Indexer crawls one origin into memory on a circular pipeline, and lists the
// pages that contain a word: go run ./examples/indexer URL WORD
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/braid/braid/pipeline"
)

type page struct {
	url          string
	body         []byte
	words, links []string
	err          error // a failed fetch is a page too
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// The client follows no redirect: its target goes round the loop like any link.
var client = &http.Client{Timeout: 30 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: indexer URL WORD")
	}
	index, err := crawl(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(index[strings.ToLower(os.Args[2])], "\n"))
}

// crawl returns the URLs of the pages on which each word occurs.
func crawl(ctx context.Context, seed string) (map[string][]string, error) {
	pages := pipeline.Walk(pipeline.FromSlice(sameOrigin(seed, "")), // record
		func(fresh pipeline.Stream[string]) pipeline.Stream[page] {
			got := pipeline.Map(fresh, retrieve, pipeline.Workers(4), pipeline.Unordered()) // retrieve
			return pipeline.Map(got, parse)                                                 // parse
		},
		func(p page) []string { return p.links }) // and round again

	index := map[string][]string{}
	err := pages.Each(ctx, func(_ context.Context, p page) error {
		if p.err != nil {
			log.Print(p.err)
		}
		for _, w := range slices.Compact(slices.Sorted(slices.Values(p.words))) {
			index[w] = append(index[w], p.url)
		}
		return nil
	})
	if err == nil && len(index) == 0 {
		err = fmt.Errorf("found no text at %s", seed)
	}
	return index, err
}

func retrieve(_ context.Context, address string) (page, error) {
	resp, err := client.Get(address)
	if err != nil {
		return page{url: address, err: err}, nil
	}
	defer resp.Body.Close()
	p := page{url: address, links: sameOrigin(address, resp.Header.Get("Location"))}
	if resp.StatusCode >= 400 {
		p.err = fmt.Errorf("%s: status %d", address, resp.StatusCode)
	} else if resp.StatusCode < 300 && strings.Contains(resp.Header.Get("Content-Type"), "html") {
		p.body, p.err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, 32<<20))
	}
	return p, nil
}

func parse(_ context.Context, p page) (page, error) {
	for z, tag := html.NewTokenizer(bytes.NewReader(p.body)), ""; z.Next() != html.ErrorToken; {
		t := z.Token()
		if t.Type == html.TextToken && tag != "script" && tag != "style" {
			p.words = append(p.words, word.FindAllString(strings.ToLower(t.Data), -1)...)
		}
		if tag = ""; t.Type == html.StartTagToken {
			tag = t.Data
		}
		if i := slices.IndexFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "href" }); i >= 0 && t.Data == "a" {
			p.links = append(p.links, sameOrigin(p.url, t.Attr[i].Val)...)
		}
	}
	return p, nil
}

// sameOrigin resolves href without its fragment, or to nothing if it leads elsewhere.
func sameOrigin(base, href string) []string {
	if from, err := url.Parse(base); err == nil {
		if to, err := from.Parse(strings.TrimSpace(href)); err == nil && to.Scheme == from.Scheme && to.Host == from.Host {
			return []string{to.Scheme + "://" + to.Host + to.RequestURI()}
		}
	}
	return nil
}
