package correlate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// Each order meets its own payment, whichever comes first. The order that is not
// paid in time is reported although nothing more arrives.
func ExampleStage() {
	type Order struct{ ID, Item string }
	type Payment struct {
		OrderID string
		Cents   int
	}
	orders, payments := make(chan Order, 2), make(chan Payment, 1)
	orders <- Order{"A1", "kettle"}
	orders <- Order{"A2", "toaster"}
	payments <- Payment{"A2", 2999}

	order := correlate.NewInput("order", pipeline.FromChan(orders), func(o Order) string { return o.ID })
	payment := correlate.NewInput("payment", pipeline.FromChan(payments), func(p Payment) string { return p.OrderID })
	news := correlate.Stage(correlate.Config[string, string]{
		Filter: correlate.MustParse("order + payment"),
		Within: 500 * time.Millisecond,
		OnMatch: func(_ context.Context, m *correlate.Match[string], emit func(string) error) error {
			o, _ := order.Event(m)
			p, _ := payment.Event(m)
			return emit(fmt.Sprintf("ship the %s, paid with %d cents", o.Item, p.Cents))
		},
		OnPartial: func(_ context.Context, m *correlate.Match[string], emit func(string) error) error {
			if o, ok := order.Event(m); ok {
				return emit(fmt.Sprintf("no payment for the %s: %v", o.Item, m.Outcome))
			}
			return emit("no order for the payment " + m.Key)
		},
	}, order, payment)

	lines, err := pipeline.Take(news, 2).Collect(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(lines, "\n"))
	// Output:
	// ship the toaster, paid with 2999 cents
	// no payment for the kettle: expired
}

// A sequence needs its events in order, so they come from one stream.
func ExampleNewTagged() {
	type Attempt struct{ User, Result, From string }
	attempts := pipeline.FromSlice([]Attempt{
		{"root", "denied", "tty1"}, {"guest", "granted", "tty2"}, {"root", "denied", "tty3"}, {"root", "granted", "tty4"},
	})
	f := correlate.MustParse("denied ; denied ; granted")
	logins := correlate.NewTagged(f.Inputs(), attempts, func(a Attempt) (key, input string) { return a.User, a.Result })
	alerts, err := correlate.Stage(correlate.Config[string, string]{
		Filter: f,
		Gap:    time.Minute,
		OnMatch: func(_ context.Context, m *correlate.Match[string], emit func(string) error) error {
			return emit(fmt.Sprint(m.Key, " got in after ", logins.Events(m, "denied")))
		},
		OnPartial: correlate.Discard[string, string],
	}, logins).Collect(context.Background())
	fmt.Println(alerts, err)
	// Output: [root got in after [{root denied tty1} {root denied tty3}]] <nil>
}

// On event time a log gives the same results however fast it is read, and in any
// order within the lateness.
func ExampleTagged_At() {
	type Entry struct {
		Kind, ID string
		Minute   int64
	}
	f := correlate.MustParse("order ; payment")
	entries := correlate.NewTagged(f.Inputs(), pipeline.FromSlice([]Entry{
		{"order", "A1", 0}, {"payment", "A2", 3}, {"order", "A2", 2}, {"payment", "A1", 60}, {"order", "A3", 30},
	}), func(e Entry) (key, input string) { return e.ID, e.Kind }).
		At(func(e Entry) time.Time { return time.Unix(60*e.Minute, 0) })

	tell := func(_ context.Context, m *correlate.Match[string], emit func(string) error) error {
		return emit(m.Key + " " + m.Outcome.String())
	}
	fmt.Println(correlate.Stage(correlate.Config[string, string]{
		Filter: f, Within: 5 * time.Minute, Lateness: time.Minute, OnMatch: tell, OnPartial: tell,
	}, entries).Collect(context.Background()))
	// Output: [A2 matched A1 expired A3 late] <nil>
}

// The offset stays before an order that is waiting, so the next run reads it again.
func ExampleStage_checkpoint() {
	type Entry struct {
		Offset   int
		Kind, ID string
	}
	journal := []Entry{{0, "order", "A1"}, {1, "payment", "A1"}, {2, "order", "A2"}, {3, "order", "A3"}, {4, "payment", "A3"}, {5, "payment", "A2"}}
	resumeAt := 0
	serve := func(ship func(context.Context, string) error) error {
		entries := pipeline.Checkpoint(pipeline.FromSlice(journal[resumeAt:]), correlate.NoKey, time.Second,
			func(_ context.Context, latest []Entry) error {
				resumeAt = latest[0].Offset + 1
				return nil
			})
		f := correlate.MustParse("order + payment")
		return correlate.Stage(correlate.Config[string, string]{
			Filter: f,
			Within: time.Hour,
			OnMatch: func(_ context.Context, m *correlate.Match[string], emit func(string) error) error {
				return emit(m.Key)
			},
			OnPartial: correlate.Discard[string, string],
		}, correlate.NewTagged(f.Inputs(), entries, func(e Entry) (key, input string) { return e.ID, e.Kind })).
			Each(context.Background(), ship)
	}

	broken := true
	ship := func(_ context.Context, id string) error {
		if id == "A3" && broken {
			broken = false
			return errors.New("the warehouse is down")
		}
		fmt.Println("shipped", id)
		return nil
	}
	for serve(ship) != nil {
		fmt.Println("resuming at", resumeAt)
	}
	// Output:
	// shipped A1
	// resuming at 2
	// shipped A3
	// shipped A2
}

func ExampleCompile() {
	var sensors []correlate.Pattern
	for _, room := range []string{"hall", "attic"} {
		sensors = append(sensors, correlate.On(room).As("use-"+room))
	}
	fmt.Println(correlate.Compile(correlate.Seq(correlate.On("start"), correlate.All(sensors...)), correlate.On("stop")))
	// Output: start ; (use-hall:hall + use-attic:attic) || stop <nil>
}

func ExampleParse() {
	_, err := correlate.Parse("order ; payment | refund")
	fmt.Println(err)
	// Output: correlate: column 17: mixing ";" and "|" needs parentheses
}
