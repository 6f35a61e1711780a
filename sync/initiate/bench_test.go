package initiate_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/initiate"
)

// One op runs a number of empty tasks. The reference is a bare errgroup, which
// neither starts them together nor keeps more than one error.
func BenchmarkInitiate(b *testing.B) {
	for _, n := range []int{8, 1000} {
		tasks := slices.Repeat([]task{func(context.Context) error { return nil }}, n)
		b.Run(fmt.Sprintf("tasks=%d/braid", n), func(b *testing.B) {
			for b.Loop() {
				loadtest.Check(initiate.Run(b.Context(), tasks...))
			}
		})
		b.Run(fmt.Sprintf("tasks=%d/ref-errgroup", n), func(b *testing.B) {
			for b.Loop() {
				var group errgroup.Group
				for _, task := range tasks {
					group.Go(func() error { return task(b.Context()) })
				}
				loadtest.Check(group.Wait())
			}
		})
	}
}
