package correlate_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// A contest is one pattern, as a correlator and as a state machine written by
// hand. Both add what they would forward to a sum.
type contest struct {
	name   string
	inputs []string // drawn at random for the trace
	braid  func(sum *int) func(string, int)
	byHand func(sum *int) func(string, int)
}

func payload(t *correlate.Trigger[int], input string) int {
	event, _ := t.Event(input)
	return event
}

var contests = []contest{{
	"join", []string{"a", "b"},
	func(sum *int) func(string, int) {
		return correlate.NewMachine(correlate.MustParse("a + b"), func(t *correlate.Trigger[int]) {
			*sum += payload(t, "a") + payload(t, "b")
		}).Offer
	},
	func(sum *int) func(string, int) {
		var a, b int
		var hasA, hasB bool
		return func(input string, event int) {
			switch input {
			case "a":
				a, hasA = event, true
			case "b":
				b, hasB = event, true
			}
			if hasA && hasB {
				*sum += a + b
				hasA, hasB = false, false
			}
		}
	},
}, {
	"interleaving", []string{"begin", "write", "commit"},
	func(sum *int) func(string, int) {
		f := correlate.MustParse("begin ; (dirty:(write ; commit) | commit)")
		return correlate.NewMachine(f, func(t *correlate.Trigger[int]) {
			if t.Is("dirty") {
				*sum += payload(t, "write")
			} else {
				*sum += payload(t, "begin")
			}
		}).Offer
	},
	func(sum *int) func(string, int) {
		var report int
		var begun, dirty bool
		return func(input string, event int) {
			switch {
			case input == "begin" && !begun:
				report, begun = event, true
			case input == "write" && begun && !dirty:
				report, dirty = event, true
			case input == "commit" && begun:
				*sum += report
				begun, dirty = false, false
			}
		}
	},
}, {
	"periodic", []string{"t", "a", "b", "c", "a", "b", "c"},
	func(sum *int) func(string, int) {
		f := correlate.MustParse("open:t || w:(l1:(a + b + c) | l2:t)")
		m := correlate.NewMachine(f, func(t *correlate.Trigger[int]) {
			switch {
			case t.Is("open"):
				t.Abort("open")
				t.Revive("w")
			case t.Is("l1"):
				*sum += payload(t, "a") + payload(t, "b") + payload(t, "c")
				t.Abort("w")
				t.Revive("open")
			default:
				*sum--
			}
		})
		m.Abort("w")
		return m.Offer
	},
	func(sum *int) func(string, int) {
		var a, b, c, seen int
		var watching bool
		return func(input string, event int) {
			switch input {
			case "t":
				if watching {
					*sum--
				}
				watching, seen = true, 0
			case "a":
				a, seen = event, seen|1
			case "b":
				b, seen = event, seen|2
			case "c":
				c, seen = event, seen|4
			}
			if watching && seen == 7 {
				*sum += a + b + c
				watching = false
			}
		}
	},
}}

const traceLength = 1 << 16

func (c contest) trace() []string {
	rng := rand.New(rand.NewPCG(1, 2))
	trace := make([]string, traceLength)
	for i := range trace {
		trace[i] = c.inputs[rng.IntN(len(c.inputs))]
	}
	return trace
}

func TestMachineAgreesWithHandWrittenOnesAndDoesNotAllocate(t *testing.T) {
	for _, c := range contests {
		var got, want int
		trace, braid, byHand := c.trace(), c.braid(&got), c.byHand(&want)
		allocs := testing.AllocsPerRun(1, func() {
			for i, input := range trace {
				braid(input, i)
				byHand(input, i)
			}
		})
		require.NotZero(t, want, c.name)
		require.Equal(t, want, got, c.name)
		require.Zero(t, allocs, c.name)
	}
}

// One op offers one event of a random trace to a Machine, transformer included.
// The patterns are a + b, the interleaving check, and the periodic check, which
// aborts and revives twice a period. The reference is a state machine written by
// hand for that one pattern, given the same names and giving the same results.
func BenchmarkCorrelatorMachine(b *testing.B) {
	for _, c := range contests {
		trace := c.trace()
		run := func(start func(*int) func(string, int)) func(*testing.B) {
			return func(b *testing.B) {
				b.ReportAllocs()
				offer := start(new(int))
				for i := range b.N {
					offer(trace[i%traceLength], i)
				}
			}
		}
		b.Run(c.name+"/braid", run(c.braid))
		b.Run(c.name+"/ref-handwritten", run(c.byHand))
	}
}

type (
	request  struct{ id, size int }
	response struct{ id, status int }
)

func count[T any](n int, item func(int) T) pipeline.Stream[T] {
	return pipeline.FromSeq(func(yield func(T) bool) {
		for i := 0; i < n && yield(item(i)); i++ {
		}
	})
}

func newRequest(i int) request   { return request{i, 1} }
func newResponse(i int) response { return response{i, 1} }

func requestID(r request) int   { return r.id }
func responseID(r response) int { return r.id }

func pairs(b *testing.B) int { return b.N/2 + 1 }

func joinByStage[K comparable](b *testing.B, filter string, req *correlate.Input[K, request], res *correlate.Input[K, response]) (sum int) {
	require.NoError(b, correlate.Stage(correlate.Config[K, int]{
		Filter: correlate.MustParse(filter),
		OnMatch: func(_ context.Context, m *correlate.Match[K], emit func(int) error) error {
			x, _ := req.Event(m)
			y, _ := res.Event(m)
			return emit(x.size + y.status)
		},
		OnPartial: correlate.Discard[K, int],
		MaxKeys:   b.N + 1,
	}, req, res).Each(b.Context(), func(_ context.Context, n int) error {
		sum += n
		return nil
	}))
	return sum
}

func feed[T any](n int, item func(int) T) <-chan T {
	ch := make(chan T, 128)
	go func() {
		defer close(ch)
		for i := range n {
			ch <- item(i)
		}
	}()
	return ch
}

// A half is what a hand-written join keeps of a pair.
type half struct {
	request                 request
	response                response
	hasRequest, hasResponse bool
}

// selectLoop joins by key, or else matches every event alone. It sends its results
// to out, or adds them up itself if that is nil.
func selectLoop(b *testing.B, keyed bool, out chan<- int) (sum int) {
	requests, responses := feed(pairs(b), newRequest), feed(pairs(b), newResponse)
	done := b.Context().Done()
	waiting := map[int]half{}
	var h half
	for requests != nil || responses != nil {
		var id int
		select {
		case <-done:
			return sum
		case r, ok := <-requests:
			if !ok {
				requests = nil
				continue
			}
			if id = r.id; keyed {
				h = waiting[id]
			}
			h.request, h.hasRequest = r, true
		case r, ok := <-responses:
			if !ok {
				responses = nil
				continue
			}
			if id = r.id; keyed {
				h = waiting[id]
			}
			h.response, h.hasResponse = r, true
		}
		if !keyed || h.hasRequest && h.hasResponse {
			if result := h.request.size + h.response.status; out == nil {
				sum += result
			} else {
				select {
				case out <- result:
				case <-done:
				}
			}
			h = half{}
			delete(waiting, id)
		} else {
			waiting[id] = h
		}
	}
	return sum
}

func selectStage(b *testing.B, keyed bool) (sum int) {
	results := make(chan int, 128)
	go func() {
		defer close(results)
		selectLoop(b, keyed, results)
	}()
	for result := range results {
		sum += result
	}
	return sum
}

// One op is one event from two producers of different struct types. In keyed, the
// filter is request + response and each pair has a key. In channels, the same but
// braid reads the peers' channels and not iterators. In unkeyed, the filter is
// request | response, so every event is a match. The peers are a select loop over the
// context and two channels with buffers of 128: select sends its results on through a
// third, and select-inline adds them up itself. All must find the same matches.
func BenchmarkCorrelatorStage(b *testing.B) {
	run := func(name string, keyed bool, braid func(*testing.B) int) {
		contend := func(impl string, join func(*testing.B) int) {
			b.Run(name+"/"+impl, func(b *testing.B) { require.Equal(b, 2*pairs(b), join(b)) })
		}
		contend("braid", braid)
		contend("select", func(b *testing.B) int { return selectStage(b, keyed) })
		contend("select-inline", func(b *testing.B) int { return selectLoop(b, keyed, nil) })
	}
	run("unkeyed", false, func(b *testing.B) int {
		return joinByStage(b, "request | response",
			correlate.NewInput("request", count(pairs(b), newRequest), correlate.NoKey),
			correlate.NewInput("response", count(pairs(b), newResponse), correlate.NoKey))
	})
	byID := func(b *testing.B, requests pipeline.Stream[request], responses pipeline.Stream[response]) int {
		return joinByStage(b, "request + response",
			correlate.NewInput("request", requests, requestID), correlate.NewInput("response", responses, responseID))
	}
	run("keyed", true, func(b *testing.B) int {
		return byID(b, count(pairs(b), newRequest), count(pairs(b), newResponse))
	})
	run("channels", true, func(b *testing.B) int {
		return byID(b, pipeline.FromChan(feed(pairs(b), newRequest)), pipeline.FromChan(feed(pairs(b), newResponse)))
	})
}
