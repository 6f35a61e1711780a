package main

import (
	"context"
	"fmt"
	"time"

	"github.com/braid/braid/examples/consumer/events"
)

// A broker stands in for a real one. It makes up events, a quarter of them at the
// debug level, and counts the answers, which Track gives one at a time.
type broker struct {
	backlog                      int
	delivered, acked, handedBack int
}

func (b *broker) deliver(_ context.Context, emit func(events.Message) error) error {
	levels := []string{"debug", "info", "warning", "error"}
	for b.delivered < b.backlog {
		time.Sleep(time.Millisecond)
		b.delivered++
		data := fmt.Appendf(nil, `{"id": %d, "level": %q, "text": "something happened"}`, b.delivered, levels[b.delivered%len(levels)])
		if err := emit(message{b, data}); err != nil {
			return err
		}
	}
	return nil
}

type message struct {
	from *broker
	data []byte
}

func (m message) Data() []byte { return m.data }
func (m message) Ack() error   { m.from.acked++; return nil }
func (m message) Nak() error   { m.from.handedBack++; return nil }
