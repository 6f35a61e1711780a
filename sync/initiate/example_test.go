package initiate_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/braid/braid/sync/initiate"
)

func ExampleRun() {
	err := initiate.Run(context.Background(),
		func(context.Context) error { return errors.New("no database") },
		func(context.Context) error { return nil },
		func(context.Context) error { return errors.New("no cache") })
	fmt.Println(err)
	// Output:
	// no database
	// no cache
}
