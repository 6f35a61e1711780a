package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

type emitting = func(emit func(int) error)

// calling is a Processor that does f with the emit of each item.
type calling struct {
	overdue
	f emitting
}

func (c *calling) Item(_ context.Context, _ int, emit func(int) error) error { c.f(emit); return nil }
func (c *calling) Flush(context.Context, func(int) error) error              { return nil }

func flatMapping(f emitting, items int, opts ...pipeline.Option) ints {
	return pipeline.FlatMap(count(items), func(_ context.Context, _ int, emit func(int) error) error { f(emit); return nil }, opts...)
}

// emitters have f called once, with an emit that runs the next stage itself.
var emitters = map[string]func(emitting) ints{
	"From": func(f emitting) ints {
		return pipeline.From(func(_ context.Context, emit func(int) error) error { f(emit); return nil })
	},
	"FlatMap": func(f emitting) ints { return flatMapping(f, 1) },
	"Process": func(f emitting) ints {
		return pipeline.Process(count(1), func() pipeline.Processor[int, int] { return &calling{f: f} })
	},
}

func requireEmitPanic(t *testing.T, s ints, problem string) {
	t.Helper()
	p, _ := panicOf(func() { _ = s.Drain(t.Context()) }).(error)
	require.ErrorContains(t, p, "pipeline: emit of stage")
	require.ErrorContains(t, p, problem)
}

func TestOverlappingEmitsPanicInTheSink(t *testing.T) {
	for _, stream := range emitters {
		for problem, then := range map[string]emitting{
			"another call was in progress": func(emit func(int) error) { assert.Error(t, emit(2)) },
			"returned while it was in use": func(func(int) error) {},
		} {
			synctest.Test(t, func(t *testing.T) {
				requireEmitPanic(t, pipeline.Map(stream(func(emit func(int) error) {
					go func() { _ = emit(1) }()
					synctest.Wait()
					then(emit)
				}), taking(time.Second)), problem)
			})
		}
	}
}

func TestOverlappingEmitsOfAParallelStageAllArrive(t *testing.T) {
	got := collect(t, flatMapping(func(emit func(int) error) {
		done := make(chan error)
		for n := range 300 {
			go func() { done <- emit(n) }()
		}
		for range 300 {
			assert.NoError(t, <-done)
		}
	}, 4, pipeline.Workers(2)))
	assert.Len(t, got, 1200)
}

func TestEmitAfterItsFunctionHasReturnedPanics(t *testing.T) {
	for _, opts := range [][]pipeline.Option{nil, {pipeline.Workers(1)}} {
		var kept func(int) error
		requireEmitPanic(t, flatMapping(func(emit func(int) error) {
			if kept == nil {
				kept = emit
			} else {
				assert.Error(t, kept(1))
			}
		}, 2, opts...), "after its function had returned")
		assert.Contains(t, panicOf(func() { _ = kept(1) }), "emit", "after the run")
	}
	for _, stream := range emitters {
		var kept func(int) error
		collect(t, stream(func(emit func(int) error) { kept = emit }))
		assert.Contains(t, panicOf(func() { _ = kept(1) }), "emit")
	}
}
