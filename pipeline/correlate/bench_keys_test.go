package correlate_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

type message struct {
	id    int
	tick  uint32 // its stamp, in milliseconds
	reply bool
}

func (m message) stamp() time.Time { return time.UnixMilli(int64(m.tick)) }

const openKeys = 1_000_000

// A churn opens a million keys. In each of its rounds it answers them all, in a
// scattered order, and opens a new one after each. Only the last round is timed.
type churn struct {
	rounds int
	mark   func() // is called before and after that round
}

func (c churn) play(send func(message)) {
	tick := uint32(0)
	for id := range openKeys {
		tick++
		send(message{id: id, tick: tick})
	}
	// A stride coprime to openKeys scatters the answers without a table of open keys,
	// whose cache misses would hide those being measured.
	const stride = 611_953
	for round := range c.rounds {
		if round == c.rounds-1 {
			c.mark()
		}
		for i, at := 0, 0; i < openKeys; i++ {
			tick, at = tick+1, (at+stride)%openKeys
			id := round*openKeys + at
			send(message{id: id, tick: tick, reply: true})
			send(message{id: id + openKeys, tick: tick})
		}
	}
	c.mark()
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// A join pairs the messages of a churn, and counts the pairs.
type join func(*testing.B, churn) (matches int)

func (j join) measure(rounds int) func(*testing.B) {
	return func(b *testing.B) {
		var spent time.Duration
		for range b.N {
			var start time.Time
			before := liveHeap()
			require.Equal(b, rounds*openKeys, j(b, churn{rounds, func() {
				if start.IsZero() {
					b.ReportMetric((liveHeap()-before)/openKeys, "B/key")
					start = time.Now()
				} else {
					spent += time.Since(start)
				}
			}}))
		}
		b.ReportMetric(float64(spent)/float64(b.N)/(2*openKeys), "ns/op")
	}
}

// byStage is on event time if stamp is not nil.
func byStage(c correlate.Config[int, int], stamp func(message) time.Time) join {
	return func(b *testing.B, load churn) (matches int) {
		messages := pipeline.From(func(_ context.Context, emit func(message) error) (err error) {
			load.play(func(m message) { err = emit(m) })
			return err
		})
		log := correlate.NewTagged([]string{"request", "response"}, messages, func(m message) (int, string) {
			if m.reply {
				return m.id, "response"
			}
			return m.id, "request"
		})
		if stamp != nil {
			log.At(stamp)
		}
		c.Filter, c.OnPartial = correlate.MustParse("request + response"), correlate.Discard[int, int]
		c.OnMatch = func(_ context.Context, m *correlate.Match[int], emit func(int) error) error {
			first, _ := log.Event(m, "request")
			return emit(first.id - m.Key + 1)
		}
		require.NoError(b, correlate.Stage(c, log).Each(b.Context(), func(_ context.Context, n int) error {
			matches += n
			return nil
		}))
		return matches
	}
}

func byMap(_ *testing.B, load churn) (matches int) {
	waiting := map[int]message{}
	load.play(func(m message) {
		if first, ok := waiting[m.id]; ok {
			matches += first.id - m.id + 1
			delete(waiting, m.id)
		} else {
			waiting[m.id] = m
		}
	})
	return matches
}

// A million keys each hold a request. One op is one more event: in turn, the
// response that finishes a key far from the last, and a request with a new key.
// Each run times two million of them. braid is a whole pipeline around a Stage, with
// or without a deadline, and B/key includes the 16-byte event. The reference is a
// loop that looks up, inserts and deletes the same events in a bare Go map.
func BenchmarkCorrelatorMillionKeys(b *testing.B) {
	b.Run("plain/braid", byStage(correlate.Config[int, int]{}, nil).measure(1))
	b.Run("plain/ref-map", join(byMap).measure(1))
	b.Run("deadline/braid", byStage(correlate.Config[int, int]{Within: time.Hour}, nil).measure(1))
	b.Run("deadline/ref-map", join(byMap).measure(1))
}

type deadline struct {
	due int64
	id  int
}

// deadlines is a binary heap, written out because container/heap is slower.
type deadlines []deadline

func (h *deadlines) push(d deadline) {
	*h = append(*h, d)
	for s, i := *h, len(*h)-1; i > 0 && s[i].due < s[(i-1)/2].due; i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
}

func (h *deadlines) pop() deadline {
	s, last := *h, len(*h)-1
	first := s[0]
	s[0], *h = s[last], s[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && s[child+1].due < s[child].due {
			child++
		}
		if s[i].due <= s[child].due {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	return first
}

// throughChannel is churn.play with the sender on a goroutine of its own.
func (c churn) throughChannel(receive func(message)) {
	messages := make(chan message, 128)
	go func() {
		defer close(messages)
		c.play(func(m message) { messages <- m })
	}()
	for m := range messages {
		receive(m)
	}
}

func byMapAndHeap(within time.Duration, play func(churn, func(message))) join {
	return func(_ *testing.B, load churn) (matches int) {
		waiting := map[int]message{}
		var heap deadlines
		play(load, func(m message) {
			now := m.stamp().UnixNano()
			for len(heap) > 0 && heap[0].due <= now {
				d := heap.pop()
				if first, ok := waiting[d.id]; ok && first.stamp().UnixNano()+int64(within) == d.due {
					delete(waiting, d.id)
				}
			}
			if first, ok := waiting[m.id]; ok {
				matches += first.id - m.id + 1
				delete(waiting, m.id)
			} else {
				waiting[m.id] = m
				heap.push(deadline{now + int64(within), m.id})
			}
		})
		return matches
	}
}

// The events of CorrelatorMillionKeys, with stamps and on event time. Within is
// just long enough for every pair, and the timing starts once it has passed for the
// first time. The peers have a Go map and a typed binary heap of deadlines, which
// keeps that of a matched key until it is due. map-heap reads a channel with a buffer
// of 128, and map-heap-inline is called by the producer. ref-lateness is braid that
// also keeps ten seconds of events, 20,000, to put them in order.
func BenchmarkCorrelatorEventTime(b *testing.B) {
	const within = 2 * openKeys * time.Millisecond
	b.Run("million/braid", byStage(correlate.Config[int, int]{Within: within}, message.stamp).measure(2))
	b.Run("million/map-heap", byMapAndHeap(within, churn.throughChannel).measure(2))
	b.Run("million/map-heap-inline", byMapAndHeap(within, churn.play).measure(2))
	b.Run("million/ref-lateness", byStage(correlate.Config[int, int]{Within: within, Lateness: 10 * time.Second}, message.stamp).measure(2))
}
