package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/semaphore"
)

func atoi(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }

func words(text string) pipeline.Stream[string] { return pipeline.FromSeq(strings.FieldsSeq(text)) }

func Example() {
	numbers := pipeline.Map(words("1 2 3 4 5 6 7"), atoi, pipeline.Workers(4))
	odd := pipeline.Filter(numbers, func(_ context.Context, n int) (bool, error) { return n%2 == 1, nil })
	fmt.Println(pipeline.Batch(odd, 3, time.Minute).Collect(context.Background()))
	// Output: [[1 3 5] [7]] <nil>
}

func ExampleWalk() {
	imports := map[string][]string{"app": {"http", "log"}, "http": {"io", "log"}, "log": {"io", "app"}}
	needed := pipeline.Walk(pipeline.FromSlice([]string{"app"}),
		func(names pipeline.Stream[string]) pipeline.Stream[string] { return names },
		func(name string) []string { return imports[name] })
	fmt.Println(needed.Collect(context.Background()))
	// Output: [app http log io] <nil>
}

func ExampleStream_All() {
	numbers, failure := pipeline.Map(words("1 2 x 4"), atoi).Named("parse").All(context.Background())
	for n := range numbers {
		fmt.Println(n)
	}
	fmt.Println(failure())
	// Output:
	// 1
	// 2
	// pipeline: stage parse: strconv.Atoi: parsing "x": invalid syntax
}

func ExampleUntil() {
	rows, shutdown := make(chan int), make(chan struct{})
	go func() {
		for row := range 5 {
			rows <- row
		}
		close(shutdown) // rows stays open
	}()
	batches := pipeline.Batch(pipeline.FromChan(rows), 3, time.Minute)
	fmt.Println(pipeline.Until(batches, shutdown).Collect(context.Background()))
	// Output: [[0 1 2] [3 4]] <nil>
}

func ExampleThrough() {
	totals := pipeline.Through(pipeline.FromSlice([]int{1, 2, 3}), func(_ context.Context, in <-chan int, out chan<- int) error {
		total := 0
		for n := range in {
			total += n
			out <- total
		}
		return nil
	})
	fmt.Println(totals.Collect(context.Background()))
	// Output: [1 3 6] <nil>
}

func send(how string) func(pipeline.Stream[string]) pipeline.Stream[string] {
	return func(to pipeline.Stream[string]) pipeline.Stream[string] {
		return pipeline.Map(to, func(_ context.Context, address string) (string, error) { return how + " " + address, nil })
	}
}

func ExampleTee() {
	sent, err := pipeline.Tee(words("a b"), send("store"), send("index")).Collect(context.Background())
	slices.Sort(sent)
	fmt.Printf("%q %v\n", sent, err)
	// Output: ["index a" "index b" "store a" "store b"] <nil>
}

func ExampleRoute() {
	kind := func(address string) int { return strings.Count(address, "@") }
	sent, err := pipeline.Route(words("5550100 ops@example.org"), kind, send("text"), send("mail")).Collect(context.Background())
	slices.Sort(sent)
	fmt.Printf("%q %v\n", sent, err)
	// Output: ["mail ops@example.org" "text 5550100"] <nil>
}

func ExampleZip() {
	fmt.Println(pipeline.Zip(words("a b c"), pipeline.FromSlice([]int{1, 2, 3})).Collect(context.Background()))
	// Output: [{a 1} {b 2} {c 3}] <nil>
}

func ExampleReduce() {
	firstThree := pipeline.Take(pipeline.DistinctBy(words("Go go CSP csp braid rope"), strings.ToLower), 3)
	letters := pipeline.Reduce(firstThree, 0, func(_ context.Context, sum int, word string) (int, error) { return sum + len(word), nil })
	fmt.Println(letters.Collect(context.Background()))
	// Output: [10] <nil>
}

func ExampleMapByKey() {
	type transfer struct{ account, amount int }
	var balances [2]int // no lock: one account has one call at a time
	after := pipeline.MapByKey(pipeline.FromSlice([]transfer{{0, 10}, {1, 5}, {0, -3}, {1, 1}}),
		func(t transfer) int { return t.account },
		func(_ context.Context, t transfer) (int, error) {
			balances[t.account] += t.amount
			return balances[t.account], nil
		}, pipeline.Workers(4))
	fmt.Println(after.Collect(context.Background()))
	// Output: [10 5 7 6] <nil>
}

func ExampleCountWindows() {
	fmt.Println(pipeline.CountWindows(words("a b c d e"), 3, 1).Collect(context.Background()))
	// Output: [[a b c] [b c d] [c d e]] <nil>
}

func ExampleTimeWindows() {
	lastHour := pipeline.TimeWindows(words("a b c"), time.Hour, time.Minute) // reported every minute
	fmt.Println(lastHour.Collect(context.Background()))
	// Output: [[a b c]] <nil>
}

func ExampleDeadLetter() {
	parse := pipeline.Timeout(atoi, time.Second) // for each attempt
	parse = pipeline.Retry(parse, pipeline.Backoff{Attempts: 3, First: time.Millisecond})
	parse = pipeline.DeadLetter(parse, func(_ context.Context, word string, err error) error {
		fmt.Println("gave up on", word, errors.Is(err, strconv.ErrSyntax))
		return nil
	})
	fmt.Println(pipeline.Map(words("1 x 3"), parse).Collect(context.Background()))
	// Output:
	// gave up on x true
	// [1 3] <nil>
}

func ExampleFallback() {
	orZero := pipeline.Fallback(atoi, func(context.Context, string, error) (int, error) { return 0, nil })
	fmt.Println(pipeline.Map(words("1 x 3"), orZero).Collect(context.Background()))
	fmt.Println(pipeline.Map(words("1 x 3"), pipeline.Skip(atoi)).Collect(context.Background()))
	// Output:
	// [1 0 3] <nil>
	// [1 3] <nil>
}

func ExampleWeighted() {
	bytesInFlight, perSecond := semaphore.New(6), rate.NewLimiter(1000, 1)
	parse := pipeline.Weighted(atoi, bytesInFlight, func(word string) int64 { return int64(len(word)) })
	parse = pipeline.Throttle(parse, perSecond) // outside, so that no units are held while it waits
	fmt.Println(pipeline.Map(words("1 22 4444 55555"), parse, pipeline.Workers(4)).Collect(context.Background()))
	// Output: [1 22 4444 55555] <nil>
}

func ExampleMonitor() {
	var monitor pipeline.Monitor
	numbers := pipeline.Map(words("1 x 3").Named("read"), pipeline.Skip(atoi)).Named("parse")
	fmt.Println(numbers.Observe(&monitor).Collect(context.Background()))
	for _, stage := range monitor.Snapshot().Stages {
		fmt.Println(stage.Name, "in", stage.In, "out", stage.Out, "failed", stage.Failed)
	}
	// Output:
	// [1 3] <nil>
	// read in 0 out 3 failed 0
	// parse in 3 out 2 failed 1
}

func ExampleStream_Mermaid() {
	loop := pipeline.Loop(words("3"),
		func(queue pipeline.Stream[string]) pipeline.Stream[int] {
			return pipeline.Map(queue, atoi, pipeline.Workers(4))
		},
		func(int) []string { return nil })
	fmt.Print(loop.Named("follow").Mermaid())
	// Output:
	// flowchart LR
	//     s0["FromSeq"]
	//     s1["Queue"]
	//     s2["Map(pipeline_test.atoi) ×4"]
	//     s3["follow"]
	//     s0 --> s1
	//     s1 --> s2
	//     s2 --> s3
	//     s3 -.-> s1
}

// debounce keeps the last item of each burst.
type debounce struct {
	last string
	due  time.Time
}

func (d *debounce) Item(_ context.Context, item string, _ func(string) error) error {
	d.last, d.due = item, time.Now().Add(time.Minute)
	return nil
}

func (d *debounce) Deadline() time.Time { return d.due }

func (d *debounce) Expire(ctx context.Context, _ time.Time, emit func(string) error) error {
	return d.Flush(ctx, emit)
}

func (d *debounce) Flush(_ context.Context, emit func(string) error) error {
	if d.due.IsZero() {
		return nil
	}
	d.due = time.Time{}
	return emit(d.last)
}

func ExampleProcess() {
	typed := pipeline.Process(words("b br bra braid"), func() pipeline.Processor[string, string] { return new(debounce) })
	fmt.Println(typed.Collect(context.Background()))
	// Output: [braid] <nil>
}

// A real Queue keeps in a database what this ledger keeps in memory.
func ExampleLoopOn() {
	halves := newLedger(func(n int) []int { return []int{n / 2}[:min(n, 1)] }, 20)
	fmt.Println(pipeline.LoopOn(halves, unchanged).Collect(context.Background()))
	// Output: [20 10 5 2 1 0] <nil>
}
