package pipeline

import (
	"errors"
	"fmt"
	"slices"
)

var (
	// ErrSkip drops an item instead of failing the run, when the function of Map,
	// MapByKey, Filter, FlatMap, Reduce or Each returns it. It may be wrapped.
	// Joined with another error, or inside the [StageError] of a nested run, it
	// is a failure.
	ErrSkip = errors.New("pipeline: item skipped")

	// ErrStopped is what emit returns to the function of [From] once an [Until]
	// has stopped it. The item of that call has still been accepted.
	ErrStopped = errors.New("pipeline: source stopped")

	// ErrUnfinished is why an item never finished although the run did not fail:
	// [Take], [Zip], a break out of [Stream.All] or a stopped loop cut it off, or a
	// [Holder] kept it for the next run.
	ErrUnfinished = errors.New("pipeline: item cut off before it was finished")

	// ErrQueueFull fails a loop that outgrows its [MaxQueue].
	ErrQueueFull = errors.New("the loop's queue is full")
)

// isSkip reports whether err is ErrSkip and nothing else.
func isSkip(err error) bool {
	if _, failed := errors.AsType[*StageError](err); failed {
		return false
	}
	return isOnly(err, ErrSkip)
}

// isOnly is errors.Is for a signal, which must not hide a real error that was
// joined with it: every branch of err has to lead to one of signals.
func isOnly(err error, signals ...error) bool {
	for _, signal := range signals {
		if is, ok := err.(interface{ Is(error) bool }); err == signal || ok && is.Is(signal) { //nolint:errorlint // one level at a time
			return true
		}
	}
	switch err := err.(type) { //nolint:errorlint // one level at a time
	case interface{ Unwrap() error }:
		return isOnly(err.Unwrap(), signals...)
	case interface{ Unwrap() []error }:
		parts := err.Unwrap()
		return len(parts) > 0 && !slices.ContainsFunc(parts, func(part error) bool { return !isOnly(part, signals...) })
	}
	return false
}

// A StageError is the failure of a run, with the stage where it arose.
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
