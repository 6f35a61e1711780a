package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// A run is one call of a sink.
//
// Every goroutine of a run is started by spawn and awaited by the sink. Queues
// do not watch the context. Instead each chain of waits ends at a source or at
// a user's function, which do: a writer that returns closes its queue, and a
// reader that returns abandons it. Only loops and forks need a watcher.
//
// Nor does any stage report the items that an abort drops. It just leaves their
// receipts unreleased, and the run's end hooks report whatever is left.
type run struct {
	parent     context.Context // the sink's
	live       context.Context // ends on an abort
	abort      context.CancelFunc
	goroutines sync.WaitGroup
	meters     map[*node]*meter        // by id; nil unless observed; read-only
	shares     map[*node]*sharedStream // by id; read-only

	leaseActivities map[*node]*activity // by lease source; read-only

	mu          sync.Mutex
	err         error   // the first failure, which aborted the run
	late        []error // failures that let the run drain
	interrupted error   // of a Retry that the end of parent cut short
	panicked    *PanicError
	endHooks    []endHook // downstream first
	over        bool
}

// An endHook is called when nothing is left running of the stage that gave it,
// with the reason why any item that is still unfinished will stay so.
type endHook func(reason error)

func (r *run) meterOf(n *node) *meter { return r.meters[n.id] }

// atEnd has f called before the sink returns.
func (r *run) atEnd(f endHook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endHooks = append(r.endHooks, f)
}

// record aborts the run, and keeps err if it is the first.
func (r *run) record(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, err)
	r.abort()
}

// recordLate makes the sink return err, but lets the items on their way arrive.
func (r *run) recordLate(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.late = append(r.late, err)
}

// recordPanic aborts the run. It must be called while the panicking stack is
// still in place, and reports false if the sink has returned already.
func (r *run) recordPanic(value any) bool {
	p, nested := value.(*PanicError)
	if !nested {
		if value == nil {
			value = "runtime.Goexit was called"
		}
		p = &PanicError{Value: value, Stack: debug.Stack()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.panicked = cmp.Or(r.panicked, p)
	r.abort()
	return !r.over
}

var errUnwound = errors.New("pipeline: a stage recovered from the panic of a later one")

// abortUnless is deferred around a call of the stages downstream. Their panic
// must abort the run on its way up, since a user's function may have deferred a
// wait on its context. The error is seen only if the panic never arrives.
func (r *run) abortUnless(returned bool) {
	if !returned {
		r.record(errUnwound)
	}
}

// protect calls f, and records its panic or its call of Goexit.
func (r *run) protect(f func()) {
	returned := false
	defer func() {
		if !returned {
			r.recordPanic(recover())
		}
	}()
	f()
	returned = true
}

// A rangeLoop is the state of the loop that ranges over [Stream.All].
type rangeLoop struct {
	inBody bool // a panic now is the caller's own, and passes through untouched
	broke  bool
}

// execute runs s on the calling goroutine. When it returns or panics, no other
// goroutine of the run is left. The stages are opened even if parent has ended,
// so that an Inbox among them closes.
func (s Stream[T]) execute(parent context.Context, loop *rangeLoop, sink func(T)) (err error) {
	check(s.node != nil, "sink", "zero Stream")
	check(s.node.within == nil, "sink", "the stream of a loop body or branch cannot run on its own")
	r := &run{parent: parent, shares: sharesOf(s.node), leaseActivities: leaseActivitiesOf(s.node)}
	ctx, abort := withStageContext(parent, parent)
	r.live, r.abort = ctx, abort
	if m := s.node.monitor; m != nil {
		o := m.begin(parent, s.node, r.shares)
		defer o.end()
		r.meters = o.meters
	}
	defer func() {
		if loop == nil || !loop.inBody {
			if value := recover(); value != nil {
				r.recordPanic(value)
			}
		}
		err = r.end(err, loop)
	}()
	_ = s.open(&scope{run: r, ctx: ctx}, func(item T, receipt Receipt) error { // nothing defers a failure here
		if err := ctx.Err(); err != nil {
			return err
		}
		sink(item)
		receipt.Release()
		return nil
	})
	return parent.Err()
}

// end waits for the run's goroutines, has the unfinished items reported, and
// returns the sink's error or panics. If the caller has left a range loop, that
// and not the failure that it caused is why the run ended.
func (r *run) end(cancelled error, loop *rangeLoop) error {
	r.abort()
	r.goroutines.Wait()

	r.mu.Lock()
	err := cmp.Or(r.err, cancelled)
	if loop != nil && (loop.inBody || loop.broke) {
		err = nil
	} else if r.err == nil && cancelled != nil && errors.Is(r.interrupted, cancelled) {
		err = r.interrupted
	}
	reason := cmp.Or(err, ErrUnfinished)
	if r.panicked != nil {
		reason = r.panicked
	} else if loop != nil && loop.inBody { // a failure all the same, for which a queue blames its jobs
		reason = &StageError{Stage: "All", Err: fmt.Errorf("the body of the loop panicked: %w", ErrUnfinished)}
	}
	r.mu.Unlock()

	for _, f := range r.endHooks {
		f(reason)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	if r.panicked != nil {
		panic(r.panicked)
	}
	for _, late := range r.late {
		if err == nil {
			err = late
		} else if !errors.Is(err, late) {
			err = errors.Join(err, late)
		}
	}
	return err
}
