// Warmup checks all of a service's dependencies at once before it starts, and
// reports every one that failed, so that one restart is enough to learn them all.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/braid/braid/sync/initiate"
)

// check stands for dialling a dependency that answers after a delay.
func check(name string, delay time.Duration, problem string) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", name, ctx.Err())
		}
		if problem != "" {
			return fmt.Errorf("%s: %s", name, problem)
		}
		return nil
	}
}

func checkAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	return initiate.Run(ctx,
		check("database", 20*time.Millisecond, ""),
		check("cache", 5*time.Millisecond, "wrong password"),
		check("queue", time.Hour, ""))
}

func main() {
	if err := checkAll(context.Background()); err != nil {
		fmt.Printf("not starting:\n%v\n", err)
		return
	}
	fmt.Println("ready")
}
