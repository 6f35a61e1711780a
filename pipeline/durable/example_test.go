package durable_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/sqlite"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exampleStore stands in for a store on a file, or on PostgreSQL.
func exampleStore(ctx context.Context) (*sql.DB, durable.Store) {
	db, err := sql.Open("sqlite3", ":memory:")
	check(err)
	db.SetMaxOpenConns(1)
	st, err := sqlite.Open(ctx, db)
	check(err)
	return db, st
}

func Example() {
	ctx := context.Background()
	db, st := exampleStore(ctx)
	defer db.Close()

	mail, err := durable.Open[string](ctx, st, "mail")
	check(err)
	check(mail.Add(ctx,
		durable.Job[string]{Value: "reminder", At: time.Now().Add(200 * time.Millisecond)},
		durable.Job[string]{Value: "welcome", ID: "welcome/42"},
		durable.Job[string]{Value: "welcome again", ID: "welcome/42"},
	))

	check(mail.UntilEmpty().Each(ctx, func(_ context.Context, task *durable.Task[string]) error {
		fmt.Println(task.Value)
		return nil
	}, pipeline.Workers(8)))
	// Unordered output:
	// welcome
	// reminder
}

func ExampleTask_Then() {
	ctx := context.Background()
	db, st := exampleStore(ctx)
	defer db.Close()

	pages, err := durable.Open[int](ctx, st, "pages")
	check(err)
	check(pages.Add(ctx, durable.Job[int]{Value: 1}))
	check(pages.UntilEmpty().Each(ctx, func(_ context.Context, task *durable.Task[int]) error {
		fmt.Println("page", task.Value)
		if task.Value < 3 {
			task.Then(durable.Job[int]{Value: task.Value + 1})
		}
		return nil
	}))
	// Output:
	// page 1
	// page 2
	// page 3
}

func ExampleQueue_Dead() {
	ctx := context.Background()
	db, st := exampleStore(ctx)
	defer db.Close()

	hooks, err := durable.Open[string](ctx, st, "hooks", durable.Attempts(2), durable.Backoff(time.Millisecond, time.Second))
	check(err)
	check(hooks.Add(ctx, durable.Job[string]{Value: "order shipped"}))
	check(hooks.UntilEmpty().Each(ctx, func(_ context.Context, task *durable.Task[string]) error {
		task.Fail(fmt.Errorf("attempt %d: %w", task.Attempt, errors.New("connection refused")))
		return nil // an error would end the run
	}))

	for job, err := range hooks.Dead(ctx) {
		check(err)
		fmt.Printf("%s: %s\n", job.Value, job.Error)
		check(hooks.Requeue(ctx, job))
	}
	fmt.Println(hooks.Counts(ctx))
	// Output:
	// order shipped: attempt 2: connection refused
	// {1 0 0} <nil>
}

// Each batch of payments is booked in the transaction that marks its jobs done.
func Example_exactlyOnce() {
	ctx := context.Background()
	db, st := exampleStore(ctx)
	defer db.Close()
	_, err := db.Exec(`CREATE TABLE account (balance); INSERT INTO account VALUES (0)`)
	check(err)

	payments, err := durable.Open[int](ctx, st, "payments")
	check(err)
	check(payments.Add(ctx, durable.Job[int]{Value: 30}, durable.Job[int]{Value: 12}))

	batches := pipeline.Batch(payments.UntilEmpty(), 100, time.Second)
	check(batches.Each(ctx, func(ctx context.Context, tasks []*durable.Task[int]) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := sqlite.DoneTx(ctx, tx, tasks...); err != nil {
			return err
		}
		for _, task := range tasks {
			if _, err := tx.ExecContext(ctx, `UPDATE account SET balance = balance + ?`, task.Value); err != nil {
				return err
			}
		}
		return tx.Commit()
	}))

	var balance int
	check(db.QueryRow(`SELECT balance FROM account`).Scan(&balance))
	fmt.Println(balance)
	// Output: 42
}
