package pipeline

import (
	"context"
	"errors"
	"fmt"
)

// serve is the source of the inbox's stream. If queued, emit only writes to a
// queue, so callers may use it as a shortcut.
func (in *Inbox[A, B]) serve(st *stage, emit bulkEmit[*Request[A, B]], queued bool) error {
	in.mu.Lock()
	aborted := in.aborted
	in.mu.Unlock()
	if aborted {
		_ = st.fail(fmt.Errorf("%w: an earlier run ended it, so make a new one", ErrClosed))
		return nil
	}
	defer func() {
		in.mu.Lock()
		in.closed, in.aborted = true, in.aborted || st.ctx.Err() != nil
		in.mu.Unlock()
		if st.live.Err() == nil { // else the run's error, once it is known, is the better reason
			in.refuseWaiting(ErrUnfinished)
		}
	}()
	intake := st.watchedIntake()
	defer intake.close()
	defer st.watch(intake.ctx, in.Close)()
	st.atEnd(in.refuseWaiting)
	emit = admitAll(newTracker(st, func(r *Request[A, B], err error) {
		if err == nil {
			err = ErrNoReply
		} else if errors.Is(err, ErrClosed) {
			err = notClosed{err}
		}
		r.fail(err)
	}).admit, emit)

	room := 1
	var shortcut emitFunc[*Request[A, B]]
	if queued {
		shortcut = chunksOfOne(func(c chunk[*Request[A, B]]) (_ int, err error) {
			in.room, err = emit(c)
			return in.room, err
		})
	}
	for taken := []*Request[A, B](nil); ; clear(taken) {
		if taken = in.take(st.ctx, taken[:0], room, shortcut); len(taken) == 0 {
			return nil
		}
		var err error
		if room, err = emit(chunk[*Request[A, B]]{items: taken}); err != nil {
			return nil
		}
	}
}

// take waits for requests, and appends as many as there is room for. It appends
// none if the inbox is closed and empty, or if ctx has ended, which must close it.
func (in *Inbox[A, B]) take(ctx context.Context, taken []*Request[A, B], room int, shortcut emitFunc[*Request[A, B]]) []*Request[A, B] {
	in.mu.Lock()
	defer in.mu.Unlock()
	for ctx.Err() == nil {
		for in.waiting.len > 0 && len(taken) < max(room, 1) {
			if r := in.waiting.pop(); r.ctx.Err() != nil {
				r.fail(r.ctx.Err())
			} else if !r.answered.Load() {
				taken = append(taken, r)
			}
		}
		if len(taken) > 0 || in.closed {
			break
		}
		if shortcut == nil || in.shortcut != nil { // in the latter case another run has offered its own
			in.arrived.Wait()
			continue
		}
		in.shortcut, in.room = shortcut, room
		in.arrived.Wait()
		in.shortcut, room = nil, in.room
	}
	return taken
}

// refuseWaiting is an endHook, for the requests that the run never took.
func (in *Inbox[A, B]) refuseWaiting(reason error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for refusal := fmt.Errorf("%w: %w", ErrClosed, reason); in.waiting.len > 0; {
		in.waiting.pop().fail(refusal)
	}
}

// notClosed is the error of a run that failed on some other inbox, for a request
// that it had taken. Its caller must not think it safe to send that elsewhere.
type notClosed struct{ error }

func (e notClosed) Is(target error) bool { return target != ErrClosed && errors.Is(e.error, target) }

func (e notClosed) As(target any) bool { return errors.As(e.error, target) }
