package emits

import (
	"context"
	"log"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
	"github.com/braid/braid/sync/initiate"
)

type ctx = context.Context

var s pipeline.Stream[int]

var _ = pipeline.From(func(c ctx, send func(int) error) error {
	go send(1)  // want "emit is used in this go statement"
	go func() { // want "emit is used"
		_ = send(1)
		_ = func() error { return send(2) }()
	}()
	go inline(send) // want "emit is used"

	alias := send
	go alias(1) // want "emit is used"
	later := func() { _ = send(1) }
	go later() // want "emit is used"

	new(sync.WaitGroup).Go(later)                                                   // want "a goroutine of Go"
	new(errgroup.Group).Go(func() error { return send(1) })                         // want "a goroutine of Go"
	time.AfterFunc(0, later)                                                        // want "a goroutine of AfterFunc"
	_ = initiate.Run(c, func(ctx) error { return send(1) })                         // want "a goroutine of Run"
	_ = s.Each(c, func(_ ctx, n int) error { return send(n) }, pipeline.Workers(2)) // want "a goroutine of Each"
	return recurse(3, send)
})

func inline(emit func(int) error) { _ = emit(1) }

func recurse[T any](depth int, emit func(T) error) error {
	if depth > 0 {
		return recurse(depth-1, emit)
	}
	go emit(*new(T)) // want "emit is used"
	return nil
}

func named[T any](_ ctx, n T, emit func(T) error) error {
	go emit(n) // want "emit is used"
	return nil
}

type reader struct{}

func (reader) read(_ ctx, emit func(int) error) error {
	go emit(1) // want "emit is used"
	return nil
}

type producer func(ctx, func(int) error) error

func factory() producer {
	return producer(func(_ ctx, emit func(int) error) error {
		go emit(1) // want "emit is used"
		return nil
	})
}

func waysToGiveTheFunction() {
	inVariable := func(_ ctx, emit func(int) error) error {
		go emit(1) // want "emit is used"
		return nil
	}
	pipeline.From(inVariable)
	pipeline.FlatMap(s, named[int])
	pipeline.From(reader{}.read)
	pipeline.From(factory())

	config := correlate.Config[int, int]{OnMatch: func(_ ctx, _ *correlate.Match[int], emit func(int) error) error {
		go emit(1) // want "emit is used"
		return nil
	}}
	config.OnPartial = func(_ ctx, _ *correlate.Match[int], emit func(int) error) error {
		go emit(1) // want "emit is used"
		return nil
	}
}

type processor[T any] struct{}

var _ pipeline.Processor[int, int] = (*processor[int])(nil)

func (*processor[T]) Deadline() time.Time { return time.Time{} }
func (*processor[T]) Item(_ ctx, item T, emit func(T) error) error {
	go emit(item) // want "emit is used"
	return nil
}
func (*processor[T]) Expire(ctx, time.Time, func(T) error) error { return nil }
func (*processor[T]) Flush(ctx, func(T) error) error             { return nil }

type holder struct{}

var _ pipeline.Holder[int, int] = holder{}

func (holder) Deadline() time.Time { return time.Time{} }
func (holder) Item(_ ctx, n int, r pipeline.Receipt, emit func(int, pipeline.Receipt) error) error {
	return emit(n, r)
}
func (holder) Expire(_ ctx, _ time.Time, emit func(int, pipeline.Receipt) error) error {
	go emit(1, pipeline.Receipt{}) // want "emit is used"
	return nil
}
func (holder) Flush(_ ctx, emit func(int, pipeline.Receipt) error) error {
	go emit(1, pipeline.Receipt{}) // want "emit is used"
	return nil
}

var correct = pipeline.From(func(c ctx, emit func(int) error) error {
	results := make(chan int)
	go func() { results <- 1 }()
	go log.Print(emit(<-results))
	go func(emit func(int) error) { _ = emit(1) }(func(int) error { return nil })
	defer func() { _ = emit(1) }()
	inline(emit)
	return s.Each(c, func(_ ctx, n int) error { return emit(n) })
})

func wholePipelineOnAGoroutine(c ctx) {
	go func() {
		_ = pipeline.FlatMap(s, func(_ ctx, n int, emit func(int) error) error { return emit(n) }, pipeline.Workers(2)).Drain(c)
	}()
	go pipeline.From(func(_ ctx, emit func(int) error) error { return emit(1) }).Drain(c)
}

type logger struct{}

func (logger) Flush(_ ctx, emit func(int) error) error {
	go emit(1)
	return nil
}

func keptOutsideButUsedInside(c ctx) {
	var current func(int) error
	go func() {
		_ = pipeline.From(func(_ ctx, emit func(int) error) error {
			current = emit
			return current(1)
		}).Drain(c)
	}()
}
