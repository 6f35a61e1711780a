package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/braid/braid/pipeline"
)

func ExampleTrack() {
	messages := pipeline.Track(pipeline.FromSlice([]string{"spam", "a", "b", "c"}), func(m string, err error) {
		if err == nil {
			fmt.Println("ack", m)
		} else {
			fmt.Println("nack", m)
		}
	})
	wanted := pipeline.Filter(messages, func(_ context.Context, m string) (bool, error) { return m != "spam", nil })
	err := pipeline.Batch(wanted, 2, time.Minute).Each(context.Background(), func(_ context.Context, batch []string) error {
		if batch[0] == "c" {
			return errors.New("disk full")
		}
		return nil
	})
	fmt.Println(errors.Unwrap(err))
	// Output:
	// ack spam
	// ack a
	// ack b
	// nack c
	// disk full
}

func ExampleCheckpoint() {
	type record struct{ partition, offset int }
	log := pipeline.FromSlice([]record{{0, 10}, {1, 70}, {0, 11}, {1, 71}, {0, 12}})
	records := pipeline.Checkpoint(log, func(r record) int { return r.partition }, time.Minute,
		func(_ context.Context, latest []record) error {
			fmt.Println("commit", latest)
			return nil
		})
	err := records.Each(context.Background(), func(_ context.Context, r record) error {
		if r.offset == 71 {
			return errors.New("disk full")
		}
		return nil
	})
	fmt.Println(errors.Unwrap(err))
	// Output:
	// commit [{0 11} {1 70}]
	// disk full
}

func ExampleInbox() {
	ctx := context.Background()
	inbox := pipeline.NewInbox[string, string]()
	ended := make(chan error)
	go func() {
		ended <- pipeline.Batch(inbox.Stream(), 100, time.Millisecond).Each(ctx,
			func(_ context.Context, batch []*pipeline.Request[string, string]) error {
				for _, request := range batch {
					request.Reply(strings.ToUpper(request.Value), nil)
				}
				return nil
			})
	}()

	fmt.Println(inbox.Call(ctx, "hello"))
	inbox.Close()
	fmt.Println(<-ended)
	// Output:
	// HELLO <nil>
	// <nil>
}

func ExampleBatchBy() {
	words := pipeline.FromSlice([]string{"ant", "bee", "asp", "bison", "antelope"})
	batches, err := pipeline.BatchBy(words, func(w string) byte { return w[0] }, pipeline.Batching[string]{
		Size: 100, Wait: time.Minute, MaxWeight: 10, Weight: func(w string) int64 { return int64(len(w)) },
	}).Collect(context.Background())
	fmt.Println(batches, err)
	// Output: [[ant asp] [bee bison] [antelope]] <nil>
}

// autosave passes on a value once no newer one has come for a minute. The values
// that it replaced are finished together with it.
type autosave struct {
	newest   string
	receipts []pipeline.Receipt
	due      time.Time
}

type emitString = func(string, pipeline.Receipt) error

func (d *autosave) Item(_ context.Context, value string, r pipeline.Receipt, _ emitString) error {
	d.newest, d.receipts, d.due = value, append(d.receipts, r), time.Now().Add(time.Minute)
	return nil
}

func (d *autosave) Deadline() time.Time { return d.due }

func (d *autosave) Expire(ctx context.Context, _ time.Time, emit emitString) error {
	return d.Flush(ctx, emit)
}

func (d *autosave) Flush(_ context.Context, emit emitString) error {
	if d.due.IsZero() {
		return nil
	}
	value, receipt := d.newest, pipeline.Join(d.receipts...)
	*d = autosave{}
	return emit(value, receipt)
}

func ExampleHold() {
	edits := pipeline.Track(pipeline.FromSlice([]string{"h", "hi", "hi!"}), func(edit string, err error) {
		fmt.Println("done with", edit, err)
	})
	settled := pipeline.Hold(edits, func() pipeline.Holder[string, string] { return new(autosave) })
	err := settled.Each(context.Background(), func(_ context.Context, text string) error {
		fmt.Println("saving", text)
		return nil
	})
	fmt.Println(err)
	// Output:
	// saving hi!
	// done with h <nil>
	// done with hi <nil>
	// done with hi! <nil>
	// <nil>
}
