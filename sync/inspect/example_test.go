package inspect_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"time"

	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

func upload(ctx context.Context, budget *semaphore.Semaphore, size int64) error {
	if err := budget.Acquire(ctx, size); err != nil {
		return err
	}
	if size > 4 {
		return io.ErrShortWrite // and forgets to release
	}
	budget.Release(size)
	return nil
}

// The report names the call whose units never came back.
func Example() {
	defer inspect.Start()()

	budget := semaphore.New(8)
	for _, size := range []int64{2, 7, 1} {
		_ = upload(context.Background(), budget, size)
	}

	for _, hold := range inspect.Snapshot().Holds {
		fmt.Println(hold.Units, "units held by", path.Base(hold.Function))
	}
	// Output: 7 units held by inspect_test.upload
}

func ExampleDeadlock() {
	defer inspect.Start()()
	ctx, cancel := context.WithCancel(context.Background())

	// Two transfers lock their accounts one by one, where they need LockAll.
	var accounts keyed.Lock[string]
	var bothStarted, transfers sync.WaitGroup
	bothStarted.Add(2)
	for from, to := range map[string]string{"checking": "savings", "savings": "checking"} {
		transfers.Go(func() {
			if err := accounts.Lock(ctx, from); err != nil {
				log.Fatal(err)
			}
			defer accounts.Unlock(from)
			bothStarted.Done()
			bothStarted.Wait()
			if accounts.Lock(ctx, to) == nil {
				accounts.Unlock(to)
			}
		})
	}

	for range time.Tick(time.Millisecond) { // a watchdog
		if deadlocks := inspect.Snapshot().Deadlocks; len(deadlocks) > 0 {
			fmt.Println("a circle of", len(deadlocks[0].Waits))
			break
		}
	}
	cancel()
	transfers.Wait()
	// Output: a circle of 2
}

// A debug page that records for as long as it is asked to, and costs nothing otherwise.
func ExampleStart() {
	debug := http.NewServeMux()
	debug.HandleFunc("GET /debug/locks", func(w http.ResponseWriter, r *http.Request) {
		period, err := time.ParseDuration(cmp.Or(r.FormValue("for"), "10s"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		defer inspect.Start()()
		select {
		case <-time.After(period):
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			fmt.Fprint(w, inspect.Snapshot())
		case <-r.Context().Done():
		}
	})

	page := httptest.NewRecorder()
	debug.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/debug/locks?for=10ms", nil))
	fmt.Print(page.Body)
	// Output: no holds or waits
}
