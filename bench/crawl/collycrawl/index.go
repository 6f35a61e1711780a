package main

import (
	"runtime"
	"sync"

	"github.com/blevesearch/bleve/v2"
)

const batchSize = 200

type page struct{ url, title, text string }

// An indexer feeds bleve in batches, from a goroutine for each processor.
type indexer struct {
	pages   chan page
	index   bleve.Index
	writers sync.WaitGroup
}

func newIndexer(dir string) *indexer {
	// Only what phrases and snippets need: the stored text and its positions.
	field := bleve.NewTextFieldMapping()
	field.IncludeInAll, field.DocValues = false, false
	mapping := bleve.NewIndexMapping()
	mapping.DefaultMapping = bleve.NewDocumentStaticMapping()
	mapping.DefaultMapping.AddFieldMappingsAt("title", field)
	mapping.DefaultMapping.AddFieldMappingsAt("text", field)
	mapping.DefaultMapping.AddSubDocumentMapping("_all", bleve.NewDocumentDisabledMapping())

	index, err := bleve.New(dir, mapping)
	check(err)
	x := &indexer{pages: make(chan page, batchSize), index: index}
	for range runtime.GOMAXPROCS(0) {
		x.writers.Go(x.write)
	}
	return x
}

func (x *indexer) write() {
	batch := x.index.NewBatch()
	for p := range x.pages {
		check(batch.Index(p.url, map[string]string{"title": p.title, "text": p.text}))
		if batch.Size() == batchSize {
			check(x.index.Batch(batch))
			batch.Reset()
		}
	}
	check(x.index.Batch(batch))
}

// close returns the number of pages in the index.
func (x *indexer) close() uint64 {
	close(x.pages)
	x.writers.Wait()
	n, err := x.index.DocCount()
	check(err)
	check(x.index.Close())
	return n
}
