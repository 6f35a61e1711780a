package pgsem_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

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

// The example needs a server, so it has no Output comment and is run from here.
func TestExampleRuns(t *testing.T) {
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	Example()
}
