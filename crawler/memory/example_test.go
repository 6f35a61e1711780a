package memory_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"testing/fstest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
)

func Example() {
	site := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html": {Data: []byte(`<title>Home</title><a href="menu.html">Menu</a>`)},
		"menu.html":  {Data: []byte(`<title>Desserts</title>`)},
	}))
	defer site.Close()

	ctx, st := context.Background(), memory.New()
	c, err := crawler.New(crawler.Config{Seeds: []string{site.URL}})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, st); err != nil {
		log.Fatal(err)
	}
	for page, err := range st.Pages(ctx, store.Filter{Brief: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page.Depth, page.Title)
	}
	// Output:
	// 0 Home
	// 1 Desserts
}
