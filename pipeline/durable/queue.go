package durable

import (
	"context"
	"errors"
	"fmt"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable/store"
)

// A Store is a database that holds queues. Packages sqlite and postgres each
// have one.
type Store = store.Store

// Counts is how many jobs a queue has: Queued, which includes the delayed ones,
// Running and Dead.
type Counts = store.Counts

// A Queue holds jobs with values of type T. It is safe for concurrent use.
type Queue[T any] struct {
	name   string
	stored store.Queue
	config config
	adder  adder
}

// Open returns the queue of that name in st, which it creates if there is none.
// The queue needs no closing.
//
// Values are stored by encoding/json. Open refuses a type with an unexported field,
// unless that is tagged `json:"-"` or the type has marshalers of its own. Add refuses
// any other value that would not come back whole.
func Open[T any](ctx context.Context, st Store, name string, opts ...Option) (*Queue[T], error) {
	if name == "" {
		return nil, errors.New("durable: a queue needs a name")
	}
	if err := checkSize("queue's name", len(name), MaxNameSize); err != nil {
		return nil, fmt.Errorf("durable: %w", err)
	}
	q := &Queue[T]{name: name, config: defaults}
	for _, opt := range opts {
		opt(&q.config)
	}
	err := checkType[T]().err
	if err != nil {
		return nil, q.wrapError("open", err)
	}
	if q.stored, err = st.Queue(ctx, name); err != nil {
		return nil, q.wrapError("open", err)
	}
	return q, nil
}

func (q *Queue[T]) wrapError(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("durable: queue %q: %s: %w", q.name, action, err)
}

// Add stores all the jobs or none, in one transaction. Adding many at once is
// much faster than one by one. Concurrent calls with a few jobs and no IDs share
// their commits.
//
// If ctx ends or the connection breaks during the commit, the jobs may have been
// added despite the error. IDs make it safe to try again.
func (q *Queue[T]) Add(ctx context.Context, jobs ...Job[T]) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return AddWith(q, jobs, func(in store.Queue, jobs []store.Job) error { return q.adder.add(ctx, in, jobs) })
}

// AddWith is for stores, which build their AddTx on it. It checks and encodes
// jobs, and has add store them.
func AddWith[T any](q *Queue[T], jobs []Job[T], add func(store.Queue, []store.Job) error) error {
	encoded, err := encode(jobs)
	if err == nil && len(encoded) > 0 {
		err = add(q.stored, encoded)
	}
	return q.wrapError("add", err)
}

// Stream returns the queue's jobs as they become due, and waits for more until
// it is stopped by [pipeline.Until], or its run ends. Jobs that are unfinished
// then go back to the queue. It is a [pipeline.Consume], whose rules apply.
//
// To retry one job, call [Task.Fail] and return nil. An error that a stage
// returns fails the whole run, as in any pipeline.
func (q *Queue[T]) Stream() pipeline.Stream[*Task[T]] { return q.stream(false) }

// UntilEmpty is [Queue.Stream], but ends when no job is queued, delayed or running
// in any process. Batches and windows flush whenever it has no job to give.
func (q *Queue[T]) UntilEmpty() pipeline.Stream[*Task[T]] { return q.stream(true) }

func (q *Queue[T]) stream(untilEmpty bool) pipeline.Stream[*Task[T]] {
	return pipeline.Consume(func(run context.Context) pipeline.Consumer[*Task[T]] {
		return &consumer[T]{worker: startWorker(run, q.stored, q.config, untilEmpty)}
	}).Named("Queue(" + q.name + ")")
}

// Counts counts the queue's jobs, in a time that grows with their number.
func (q *Queue[T]) Counts(ctx context.Context) (Counts, error) {
	counts, err := q.stored.Counts(ctx)
	return counts, q.wrapError("count", err)
}
