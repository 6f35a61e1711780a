package pipeline

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
)

// A run is one call of a sink.
//
// Every goroutine of a run is started by spawn and awaited by the sink. Queues
// do not watch the context. Instead each chain of waits ends at a source or at
// a user's function, which do: a writer that returns closes its queue, and a
// reader that returns abandons it. Only loops and forks need a watcher.
type run struct {
	abort      context.CancelFunc
	goroutines sync.WaitGroup
	meters     map[*node]*meter // nil unless observed; read-only

	mu       sync.Mutex
	err      error
	panicked *PanicError
}

// A scope is what a stage inherits from the stages downstream of it.
type scope struct {
	*run
	ctx     context.Context   // ends when no more items are wanted
	stops   []<-chan struct{} // of every Until downstream
	circuit *circuit          // of the innermost loop, or nil
	binding *binding          // of the innermost port, or nil
}

// narrow returns a scope whose stages can be ended without failing the run.
func (sc *scope) narrow() (*scope, context.CancelFunc) {
	inner := *sc
	ctx, cancel := context.WithCancel(sc.ctx)
	inner.ctx = ctx
	return &inner, cancel
}

// watch calls f, on another goroutine, when the scope's context ends or the
// returned function is called.
func (sc *scope) watch(f func()) context.CancelFunc {
	ctx, cancel := context.WithCancel(sc.ctx)
	sc.spawn(func() { <-ctx.Done() }, f)
	return cancel
}

func (r *run) meterOf(n *node) *meter { return r.meters[n.identity()] }

// spawn runs work on a new goroutine, and then after, however work ended. A
// panic has aborted the run by then, so that nobody mistakes it for the end of
// the input.
func (r *run) spawn(work, after func()) {
	r.goroutines.Add(1)
	go func() {
		returned := false
		defer func() {
			if !returned {
				r.notePanic(recover())
			}
			after()
			r.goroutines.Done()
		}()
		work()
		returned = true
	}()
}

// notePanic must be called while the panicking stack is still in place.
func (r *run) notePanic(value any) {
	p, nested := value.(*PanicError)
	if !nested {
		if value == nil {
			value = "runtime.Goexit was called"
		}
		p = &PanicError{Value: value, Stack: debug.Stack()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.panicked == nil {
		r.panicked = p
	}
	r.abort()
}

// A stage is a node in a run.
type stage struct {
	*scope
	node  *node
	meter *meter
}

func (sc *scope) stage(n *node) *stage { return &stage{sc, n, sc.meterOf(n)} }

// fail aborts the run with err and returns the error to pass upstream. An
// error that comes after the stage's context has ended is taken for its echo.
func (st *stage) fail(err error) error {
	if st.ctx.Err() == nil {
		st.meter.countFailure()
		st.record(&StageError{Stage: st.node.label(), Err: err})
	}
	return st.ctx.Err()
}

// record aborts the run, and keeps err if it is the first.
func (r *run) record(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
	r.abort()
}

// failItem is fail for an error that concerns one item, which may be skipped.
func (st *stage) failItem(err error) error {
	if errors.Is(err, ErrSkip) {
		st.meter.countFailure()
		return nil
	}
	return st.fail(err)
}

var errUnwound = errors.New("pipeline: a stage recovered from the panic of a later one")

// lend prepares emit for a user's function. It is guarded because the function
// may defer a wait on its context.
func lend[T any](st *stage, emit func(T) error) func(T) error {
	return guard(st.scope, unmetered(st.meter, emit))
}

// guard makes a panic that comes up through emit abort the run at once.
func guard[T any](sc *scope, emit func(T) error) func(T) error {
	return func(item T) error {
		if err := sc.ctx.Err(); err != nil {
			return err
		}
		returned := false
		defer func() {
			if !returned {
				sc.record(errUnwound) // seen only if the panic never arrives
			}
		}()
		err := emit(item)
		returned = true
		return err
	}
}

// execute runs s on the calling goroutine. When it returns or panics, no other
// goroutine of the run is left. A panic raised while *foreign is true belongs
// to the caller, and passes through untouched.
func (s Stream[T]) execute(parent context.Context, foreign *bool, emit func(T)) (err error) {
	insist(s.node != nil, "sink", "zero Stream")
	insist(s.node.within == nil, "sink", "the stream of a loop body or branch cannot run on its own")
	if err := parent.Err(); err != nil {
		return err
	}
	ctx, abort := context.WithCancel(parent)
	r := &run{abort: abort}
	if m := s.node.monitor; m != nil {
		o := m.begin(parent, s.node)
		defer o.end()
		r.meters = o.meters
	}
	defer func() {
		if foreign == nil || !*foreign {
			if value := recover(); value != nil {
				r.notePanic(value)
			}
		}
		abort()
		r.goroutines.Wait()
		if r.panicked != nil {
			panic(r.panicked)
		}
		if r.err != nil {
			err = r.err
		}
	}()
	s.open(&scope{run: r, ctx: ctx}, func(item T) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		emit(item)
		return nil
	})
	return parent.Err()
}
