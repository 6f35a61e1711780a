// Blevesearch is bleve's counterpart to crawler search --json.
//
//	blevesearch INDEX QUERY
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/braid/braid/bench/search/peer"
	"github.com/braid/braid/crawler/search"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: blevesearch INDEX QUERY")
	}
	index, err := peer.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	results, err := index.Search(context.Background(), search.Request{Query: os.Args[2]})
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	for _, hit := range results.Hits {
		if err := out.Encode(hit); err != nil {
			log.Fatal(err)
		}
	}
}
