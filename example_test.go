package braid_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/braid/braid/pipeline"
)

type Page struct {
	URL, Body string
	Links     []string
}

var site = map[string]string{"/": "/about", "/about": "/ /contact", "/contact": "/about /"}

func retrieve(_ context.Context, url string) (Page, error) {
	return Page{URL: url, Body: site[url]}, nil
}

func parse(_ context.Context, p Page) (Page, error) {
	p.Links = strings.Fields(p.Body)
	return p, nil
}

func Example() {
	ctx := context.Background()

	pages := pipeline.Walk(pipeline.FromSlice([]string{"/"}), // record: each URL once
		func(fresh pipeline.Stream[string]) pipeline.Stream[Page] {
			got := pipeline.Map(fresh, retrieve, pipeline.Workers(8), pipeline.Unordered())
			return pipeline.Map(got, parse)
		},
		func(p Page) []string { return p.Links }) // and round again

	err := pages.Each(ctx, func(_ context.Context, p Page) error {
		fmt.Println(p.URL, "links to", p.Links)
		return nil
	})

	fmt.Println(err)
	// Output:
	// / links to [/about]
	// /about links to [/ /contact]
	// /contact links to [/about /]
	// <nil>
}
