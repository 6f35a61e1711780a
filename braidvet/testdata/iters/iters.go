package iters

import (
	"context"
	"iter"
	"log"
	"slices"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

var (
	ctx context.Context
	s   pipeline.Stream[int]
)

func blank() {
	items, _ := s.All(ctx) // want "the error of All is dropped"
	for range items {
	}
	s.All(ctx) // want "dropped"
}

func answerLost() []int {
	items, err := s.All(ctx) // want "dropped"
	defer err()
	all := slices.Collect(items)
	err()
	return all
}

func askedTooSoon() error {
	items, err := s.All(ctx) // want "dropped"
	if err() != nil {
		return err()
	}
	for range items {
	}
	return nil
}

func askedBeforeCollecting() ([]int, error) {
	items, runErr := s.All(ctx) // want "dropped"
	err := runErr()
	return slices.Collect(items), err
}

func takenForAnError() {
	items, err := s.All(ctx) // want "dropped"
	for range items {
	}
	if err != nil {
		log.Fatal(err)
	}
}

func askedOnlyOnTheWayOut() error {
	items, err := s.All(ctx) // want "dropped"
	for n := range items {
		if n < 0 {
			return err()
		}
	}
	return nil
}

func overwritten() error {
	items, err := s.All(ctx) // want "dropped"
	for range items {
	}
	items, err = s.All(ctx)
	for range items {
	}
	return err()
}

func leavesEarly() (int, error) {
	items, err := s.All(ctx)
	for n := range items {
		if n > 0 {
			return n, nil
		}
	}
	return 0, err()
}

func collected() ([]int, error) {
	items, err := s.All(ctx)
	return slices.Collect(items), err()
}

func silenced() {
	items, err := s.All(ctx)
	for range items {
	}
	_ = err()
}

func deferred() (result error) {
	items, err := s.All(ctx)
	defer func() { result = err() }()
	for range items {
	}
	return nil
}

func handedOver(keep func(func() error)) (iter.Seq[int], func() error) {
	items, err := s.All(ctx)
	keep(err)
	for range items {
	}
	return s.All(ctx)
}

func dead(q *durable.Queue[int]) {
	for job := range q.Dead(ctx) { // want "the error of Dead is dropped"
		_ = job
	}
}

func pairs(r store.Reader) error {
	for page := range r.Pages(ctx, store.Filter{}) { // want "the error of Pages is dropped"
		_ = page
	}
	pages := r.Pages(ctx, store.Filter{}) // want "dropped"
	for range pages {
	}
	pages = r.Pages(ctx, store.Filter{})
	for _, err := range pages {
		return err
	}
	for page, _ := range pages {
		_ = page
	}
	return nil
}
