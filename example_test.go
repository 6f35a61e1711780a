package braid_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/exampletest"
	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/semaphore"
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

func Example_circle() {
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

type Message string

func (m Message) Ack()  { fmt.Println("acknowledged:", m) }
func (m Message) Nack() { fmt.Println("handed back:", m) }

func decode(_ context.Context, m Message) (string, error) { return string(m), nil }

func insert(_ context.Context, rows []string) error {
	if slices.Contains(rows, "too long") {
		return errors.New("a row does not fit")
	}
	return nil
}

func Example_acknowledgements() {
	ctx := context.Background()
	for _, message := range []Message{"short", "too long"} {
		received := pipeline.FromSlice([]Message{message})

		messages := pipeline.Track(received, func(m Message, err error) {
			if err == nil {
				m.Ack() // its batch has been written
			} else {
				m.Nack()
			}
		})
		rows := pipeline.Map(messages, decode, pipeline.Workers(8))
		err := pipeline.Batch(rows, 500, 50*time.Millisecond).Each(ctx, insert)

		fmt.Println("failed:", err != nil)
	}
	// Output:
	// acknowledged: short
	// failed: false
	// handed back: too long
	// failed: true
}

func Example_hang() {
	defer inspect.Start()()
	_ = semaphore.New(8).Acquire(context.Background(), 7) // and never released

	fmt.Print(inspect.Snapshot()) // every hold, wait and deadlock, with its file, line and age
}

// The report has addresses and ages, so an Output comment cannot check it.
func TestHangExampleNamesTheHolder(t *testing.T) {
	assert.Regexp(t, `^held:\s+semaphore.Acquire\(7\) .* at \S*example_test.go:\d+\s*$`, exampletest.Output(t, Example_hang))
}
