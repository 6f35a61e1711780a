// Package initiate hands N independent tasks to N parties and starts them
// together.
//
// It differs from a bare errgroup in that no task starts until every party is
// ready, one failure does not cancel the rest, and every error is returned.
package initiate

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/rendezvous"
)

// ErrGoexit is the failure of a task that called [runtime.Goexit] and so never
// returned.
var ErrGoexit = errors.New("initiate: runtime.Goexit called")

// Run gives each task a goroutine of its own, starts them all once every
// goroutine is running, and waits for them to return. Either every task runs
// exactly once, or ctx ended before the start, none runs, and the error is
// ctx.Err(). Otherwise the error joins those of the tasks, in their order.
//
// A task that calls [runtime.Goexit], as testing's FailNow does, has failed with
// [ErrGoexit]. As with errgroup, a task's panic ends the program. Run panics,
// before starting any, if a task is nil.
func Run(ctx context.Context, tasks ...func(context.Context) error) error {
	for i, task := range tasks {
		if task == nil {
			panic(fmt.Sprintf("initiate: task %d is nil", i))
		}
	}
	if len(tasks) == 0 {
		return ctx.Err()
	}
	start := rendezvous.NewBarrier(len(tasks))
	errs := make([]error, len(tasks))
	var parties errgroup.Group
	for i, task := range tasks {
		parties.Go(func() error {
			if err := start.Wait(ctx); err != nil {
				return err
			}
			returned := false
			defer func() {
				if !returned {
					errs[i] = fmt.Errorf("%w by task %d", ErrGoexit, i)
				}
			}()
			errs[i] = task(ctx)
			returned = true
			return nil
		})
	}
	if err := parties.Wait(); err != nil {
		return err
	}
	return errors.Join(errs...)
}
