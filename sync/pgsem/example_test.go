package pgsem_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/exampletest"
	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

// Every machine that runs this shares eight licences, and takes three of them.
func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	licences, err := pgsem.Open(ctx, pool, "licences", 8)
	if err != nil {
		log.Fatal(err)
	}
	defer licences.Close()

	lease, err := licences.Acquire(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	// Work under lease.Context(), which ends if the lease is lost.
	fmt.Println("token", lease.Token(), "held:", lease.Context().Err() == nil)
	if err := lease.Release(); err != nil {
		log.Fatal(err)
	}
}

// Of all the machines that start this at night, one makes the report.
func ExampleSemaphore_TryAcquire() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	report, err := pgsem.Open(ctx, pool, "nightly report", 1)
	if err != nil {
		log.Fatal(err)
	}
	defer report.Close() // also releases

	switch lease, err := report.TryAcquire(ctx, 1); {
	case errors.Is(err, pgsem.ErrBusy):
		fmt.Println("another machine is making the report")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println("making the report, with token", lease.Token())
	}
}

// The examples need a server, so they have no Output comment and are run from here.
func TestExamplesRun(t *testing.T) {
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	assert.Equal(t, "token 1 held: true\n", exampletest.Output(t, Example))
	assert.Equal(t, "making the report, with token 1\n", exampletest.Output(t, ExampleSemaphore_TryAcquire))
}
