// Package peer sets bleve up to do the same job as the crawler's search.
package peer

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/token/lowercase"
	"github.com/blevesearch/bleve/v2/analysis/tokenizer/character"
	"github.com/blevesearch/bleve/v2/index/scorch"
	"github.com/blevesearch/bleve/v2/registry"
	"github.com/blevesearch/bleve/v2/search/query"

	"github.com/braid/braid/crawler/search"
)

// bleve finds as many pages by name with any titleBoost from 1 to 32.
const titleBoost = 8

// bleve's standard analyzer drops the commonest words and keeps
// java.util.HashMap whole, so it would answer different questions.
const analyzer = "letters-and-digits"

func init() {
	err := registry.RegisterAnalyzer(analyzer, func(map[string]any, *registry.Cache) (analysis.Analyzer, error) {
		return &analysis.DefaultAnalyzer{
			Tokenizer:    character.NewCharacterTokenizer(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
			TokenFilters: []analysis.TokenFilter{lowercase.NewLowerCaseFilter()},
		}, nil
	})
	if err != nil {
		panic(err)
	}
}

// A Page is what is indexed.
type Page struct{ URL, Title, Text string }

// Create indexes pages in a new directory, and merges the index into one
// segment, which is the fastest to search.
func Create(ctx context.Context, dir string, pages []Page) (err error) {
	mapping := bleve.NewIndexMapping()
	mapping.ScoringModel, mapping.DefaultAnalyzer = "bm25", analyzer
	mapping.DefaultMapping = bleve.NewDocumentStaticMapping()
	for _, name := range []string{"title", "text"} {
		field := bleve.NewTextFieldMapping()
		field.IncludeInAll, field.DocValues = false, false
		mapping.DefaultMapping.AddFieldMappingsAt(name, field)
	}
	index, err := bleve.New(dir, mapping)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, index.Close()) }()

	batch := index.NewBatch()
	for i, page := range pages {
		if err := batch.Index(page.URL, map[string]string{"title": page.Title, "text": page.Text}); err != nil {
			return err
		}
		if batch.Size() == 1000 || i == len(pages)-1 {
			if err := index.Batch(batch); err != nil {
				return err
			}
			batch.Reset()
		}
	}
	engine, err := index.Advanced()
	if err != nil {
		return err
	}
	return engine.(*scorch.Scorch).ForceMerge(ctx, nil)
}

// An Index is open for searching.
type Index struct{ index bleve.Index }

// Open opens what [Create] made.
func Open(dir string) (Index, error) {
	index, err := bleve.OpenUsing(dir, map[string]any{"read_only": true})
	return Index{index}, err
}

// Close releases the index.
func (x Index) Close() error { return x.index.Close() }

// Fuzzy ends a query whose words may be misspelt.
const Fuzzy = "~"

// Search returns the count and the best hits, each with its title and snippet.
func (x Index) Search(ctx context.Context, req search.Request) (search.Results, error) {
	parsed, err := req.Parse()
	if err != nil {
		return search.Results{}, err
	}
	request := bleve.NewSearchRequestOptions(translate(parsed, strings.HasSuffix(req.Query, Fuzzy)), req.Limit, req.Offset, false)
	request.Fields = []string{"title"}
	request.Highlight = bleve.NewHighlight()
	request.Highlight.AddField("text")
	found, err := x.index.SearchInContext(ctx, request)
	if err != nil {
		return search.Results{}, err
	}
	results := search.Results{Total: int(found.Total)}
	for _, hit := range found.Hits {
		title, _ := hit.Fields["title"].(string)
		results.Hits = append(results.Hits,
			search.Hit{URL: hit.ID, Title: title, Snippet: strings.Join(hit.Fragments["text"], " "), Score: hit.Score})
	}
	return results, nil
}

func translate(q search.Query, fuzzy bool) query.Query {
	inEither := func(terms []search.Term) (queries []query.Query) {
		for _, term := range terms {
			queries = append(queries, bleve.NewDisjunctionQuery(inField(term, "title", titleBoost, fuzzy), inField(term, "text", 1, fuzzy)))
		}
		return queries
	}
	include := inEither(q.Include)
	switch {
	case len(q.Exclude) > 0:
		return query.NewBooleanQuery(include, nil, inEither(q.Exclude))
	case len(include) == 1:
		return include[0]
	}
	return bleve.NewConjunctionQuery(include...)
}

// inField ignores the star on a phrase, for which bleve has no query.
func inField(term search.Term, field string, boost float64, fuzzy bool) query.Query {
	var q interface {
		query.FieldableQuery
		SetBoost(float64)
	}
	switch {
	case len(term.Words) > 1:
		q = bleve.NewPhraseQuery(term.Words, field)
	case term.Prefix:
		q = bleve.NewPrefixQuery(term.Words[0])
	case fuzzy:
		q = bleve.NewFuzzyQuery(term.Words[0]) // at one edit, swaps included
	default:
		q = bleve.NewTermQuery(term.Words[0])
	}
	q.SetField(field)
	q.SetBoost(boost)
	return q
}
