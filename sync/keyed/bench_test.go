package keyed_test

import (
	"fmt"
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/keyed"
)

// One op releases the only unit, which grants it to the next of so many keys with
// a ticket waiting, and queues the old holder's key again. It shows that the cost of
// a grant does not follow the number of keys. In "full", 10 keys take turns while
// the others wait at their own limit.
func BenchmarkKeyedSemaphoreGrant(b *testing.B) {
	for _, c := range []struct{ turning, full int }{{10, 0}, {10_000, 0}, {100_000, 0}, {10, 10_000}} {
		name := fmt.Sprintf("keys=%d/braid", c.turning)
		if c.full > 0 {
			name = fmt.Sprintf("full=%d/braid", c.full)
		}
		b.Run(name, func(b *testing.B) {
			s := keyed.NewSemaphore[int](int64(1+c.full), 1)
			request := func(key int) *keyed.Ticket {
				ticket, err := s.Request(key, 1)
				loadtest.Check(err)
				return ticket
			}
			for key := range 2 * c.full {
				request(-1 - key/2)
			}
			tickets := make([]*keyed.Ticket, c.turning)
			for key := range tickets {
				tickets[key] = request(key)
			}
			for key := 0; b.Loop(); key = (key + 1) % c.turning {
				<-tickets[key].Ready()
				tickets[key].Release()
				tickets[key] = request(key)
			}
		})
	}
}
