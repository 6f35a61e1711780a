package pipeline

import (
	"errors"
	"fmt"
)

var (
	// ErrSkip drops an item instead of failing the run, when the function of Map,
	// MapByKey, Filter, FlatMap, Reduce or Each returns it. It may be wrapped.
	ErrSkip = errors.New("pipeline: item skipped")

	// ErrStopped is what emit returns to the function of [From] once an [Until]
	// has stopped it. The item of that call has still been accepted.
	ErrStopped = errors.New("pipeline: source stopped")

	// ErrQueueFull fails a loop that outgrows its [MaxQueue].
	ErrQueueFull = errors.New("the loop's queue is full")
)

// A StageError is the first failure of a run.
type StageError struct {
	Stage string // see [Stream.Named]
	Err   error
}

func (e *StageError) Error() string { return "pipeline: stage " + e.Stage + ": " + e.Err.Error() }

func (e *StageError) Unwrap() error { return e.Err }

// A PanicError is what a sink panics with after one of the run's functions
// has panicked or called runtime.Goexit on one of the run's goroutines.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the goroutine that panicked
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("pipeline: panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
