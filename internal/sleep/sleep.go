// Package sleep is time.Sleep with a context.
package sleep

import (
	"context"
	"time"
)

// For returns once d has passed or ctx has ended, with ctx.Err().
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
