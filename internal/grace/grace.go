// Package grace gives work that should not be cut short, such as a last commit,
// a little time after its context has ended.
package grace

import (
	"context"
	"time"
)

// Period is long enough for a database that is there to answer, and short
// enough that nobody waits long for one that is not.
const Period = 3 * time.Second

// Extend returns a context with the values of ctx that ends a [Period] after
// ctx does, or after this call if that is later.
func Extend(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(Period):
			cancel()
		case <-extended.Done():
		}
	})
	return extended, func() {
		stop()
		cancel()
	}
}
