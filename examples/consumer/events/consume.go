// Package events moves log events from a message broker into SQLite, and
// acknowledges a message only once it needs no further delivery.
package events

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/braid/braid/pipeline"
)

// A Message is one delivery of an [Event], as JSON. Those of NATS JetStream fit.
type Message interface {
	Data() []byte
	Ack() error // never deliver it again
	Nak() error // deliver it again
}

// An Event is a line of some service's log.
type Event struct {
	ID    int64  `json:"id"` // positive, and the same in each delivery
	Level string `json:"level"`
	Text  string `json:"text"`
}

// Consume saves the events in batches, and returns the sum of what save returned.
// It drops debug events, and logs and drops messages that are malformed.
//
// Once stop is closed it takes no more messages, and finishes those it has. If a
// batch cannot be saved, it hands every unfinished message back and fails.
func Consume(ctx context.Context, messages pipeline.Stream[Message], save pipeline.Func[[]Event, int], stop <-chan struct{}) (saved int, err error) {
	tracked := pipeline.Track(messages, settle)
	parsed := pipeline.Map(tracked, pipeline.DeadLetter(parse, reject), pipeline.Workers(4))
	batches := pipeline.Batch(pipeline.Filter(parsed, important), 100, 50*time.Millisecond)

	// No Skip or DeadLetter here: what they drop is finished, and so acknowledged.
	counts := pipeline.Map(batches, pipeline.Retry(save, pipeline.Backoff{Attempts: 4})).Named("save")
	err = pipeline.Until(counts, stop).Each(ctx, func(_ context.Context, n int) error {
		saved += n
		return nil
	})
	return saved, err
}

// settle tells the broker what became of a message. Should the broker not hear,
// it delivers the message again, which is safe.
func settle(m Message, unfinished error) {
	answer := m.Ack
	if unfinished != nil {
		answer = m.Nak
	}
	if err := answer(); err != nil {
		log.Print("answering the broker: ", err)
	}
}

func parse(_ context.Context, m Message) (e Event, err error) {
	if err = json.Unmarshal(m.Data(), &e); err == nil && e.ID <= 0 {
		err = errors.New("the event has no positive id")
	}
	return e, err
}

// reject gives up on a message that no further delivery would mend.
func reject(_ context.Context, m Message, err error) error {
	log.Printf("rejected %q: %v", m.Data(), err)
	return nil
}

func important(_ context.Context, e Event) (bool, error) { return e.Level != "debug", nil }
