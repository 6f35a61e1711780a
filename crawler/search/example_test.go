package search_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing/fstest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// crawlRecipes crawls a small site into a store.
func crawlRecipes(ctx context.Context) (recipes store.Store, site string) {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html": {Data: []byte(`<a href="en/bread.html">Bread</a> <a href="fr/pain.html">Pain</a>`)},
		"en/bread.html": {Data: []byte(`<html lang="en"><title>Bread</title>
			<h2 id="dough">The dough</h2> <p>Mix flour, water and salt.
			<h2 id="oven">In the oven</h2> <p>The baguette is baked for half an hour.`)},
		"fr/pain.html": {Data: []byte(`<html lang="fr"><title>Pain</title> <p>Deux baguettes bien dorées.`)},
	}))
	defer server.Close()
	c, err := crawler.New(crawler.Config{Seeds: []string{server.URL}})
	if err != nil {
		log.Fatal(err)
	}
	recipes = memory.New()
	if err := c.Run(ctx, recipes); err != nil {
		log.Fatal(err)
	}
	return recipes, server.URL
}

// A question with a typo leads to the section that answers it.
func Example() {
	ctx := context.Background()
	recipes, site := crawlRecipes(ctx)
	defer recipes.Close()

	results, err := recipes.Search(ctx, search.Request{Query: "how do I bake a bagutete"})
	if err != nil {
		log.Fatal(err)
	}
	if results.Corrected != "" {
		fmt.Println("Showing results for", results.Corrected)
	}
	for _, hit := range results.Hits {
		fmt.Println(hit.Title, "›", hit.Heading, strings.TrimPrefix(hit.Link(), site))
	}
	// Output:
	// Showing results for how do I bake a baguette
	// Bread › In the oven /en/bread.html#oven
}

func ExampleRequest_filters() {
	ctx := context.Background()
	recipes, _ := crawlRecipes(ctx)
	defer recipes.Close()

	for _, req := range []search.Request{{Query: "baguette", Path: "/en/"}, {Query: "baguette", Lang: "fr"}} {
		results, err := recipes.Search(ctx, req)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(results.Total, results.Hits[0].Title)
	}
	// Output:
	// 1 Bread
	// 1 Pain
}

func ExampleParse() {
	fmt.Println(search.Parse(`Café read-only conc* -"hash table`))
	// Output: cafe read.only conc* -"hash table"
}

func ExamplePieces() {
	hit := search.Hit{Snippet: "Try the Crème Brûlée.", Highlights: []search.Span{{Start: 8, End: 14}}}
	for piece, highlighted := range search.Pieces(hit.Snippet, hit.Highlights) {
		if highlighted {
			piece = "[" + piece + "]"
		}
		fmt.Print(piece)
	}
	// Output: Try the [Crème] Brûlée.
}
