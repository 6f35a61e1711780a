// Package command has one fault for each check, for the test that runs go vet.
package command

import (
	"context"

	"cases/wrappers"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/rwlock"
)

func faults(ctx context.Context, mu *rwlock.Fair, g *wrappers.Guard) {
	s := pipeline.From(func(_ context.Context, emit func(int) error) error {
		go emit(1)
		return nil
	})
	s.Named("numbers")
	s.All(ctx)
	g.Request()
	mu.Lock(ctx)
}
