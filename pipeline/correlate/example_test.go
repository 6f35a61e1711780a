package correlate_test

import (
	"context"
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
