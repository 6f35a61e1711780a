package rendezvous_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rendezvous"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMeetAllowsExactlyTheFourOrders(t *testing.T) {
	seen := map[string]bool{}
	a, b := rendezvous.Pair[struct{}, struct{}]() // one pair for every bubble
	for delays := range 4 * 4 * 4 * 4 {
		synctest.Test(t, func(t *testing.T) {
			statements := make(chan string, 4)
			party := func(p *rendezvous.Party[struct{}, struct{}], name string, delays int) {
				time.Sleep(time.Duration(delays % 4))
				statements <- name + "1"
				_, err := p.Meet(t.Context(), struct{}{})
				assert.NoError(t, err)
				time.Sleep(time.Duration(delays / 4))
				statements <- name + "2"
			}
			go party(a, "A", delays%16)
			go party(b, "B", delays/16)
			seen[<-statements+<-statements+<-statements+<-statements] = true
		})
	}
	assert.Len(t, seen, len(fourOrders))
	assert.Subset(t, seen, fourOrders)
}

func TestEndedContextMeetsNobody(t *testing.T) {
	a, b := rendezvous.Pair[int, string]()
	offer := b.Offer("waiting") //braidvet:ignore the other side is under test
	_, err := a.Meet(modeltest.Ended(), 1)
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, modeltest.IsClosed(offer.Done()))
	assert.ErrorIs(t, rendezvous.NewBarrier(1).Wait(modeltest.Ended()), context.Canceled)
}

func TestCompletedMeetingStandsAfterClose(t *testing.T) {
	a, b := rendezvous.Pair[int, string]()
	offer := a.Offer(1)
	b.Offer("met") //braidvet:ignore the other side is under test
	b.Close()
	got, err := offer.Settle()
	require.NoError(t, err)
	assert.Equal(t, "met", got)

	barrier := rendezvous.NewBarrier(2)
	arrival := barrier.Arrive()
	barrier.Arrive() //braidvet:ignore the other side is under test
	barrier.Close()
	assert.NoError(t, arrival.Settle())
}

// The other party nearly always comes before the cancelled one has woken.
func TestMeetingJustAfterACancellationIsForAllOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := rendezvous.Pair[int, int]()
		barrier := rendezvous.NewBarrier(2)
		for range 100 {
			ctx, cancel := context.WithCancel(t.Context())
			meet := modeltest.Start(ctx, func(ctx context.Context) error {
				_, err := a.Meet(ctx, 1)
				return err
			})
			wait := modeltest.Start(ctx, barrier.Wait)
			cancel()
			_, met := b.Offer(2).Settle()
			arrived := barrier.Arrive().Settle()
			require.Equal(t, met == nil, meet.Settle() == nil)
			require.Equal(t, arrived == nil, wait.Settle() == nil)
		}
	})
}

func TestBarrierForNobodyPanics(t *testing.T) {
	assert.PanicsWithValue(t, "rendezvous: barrier for fewer than 1 party", func() { rendezvous.NewBarrier(0) })
}

func TestCancellationRacingMeetingsExchangesForBothOrNeither(t *testing.T) {
	var parties [2]*rendezvous.Party[*int64, *int64] // pointers, so that the race detector checks the ordering
	parties[0], parties[1] = rendezvous.Pair[*int64, *int64]()
	var gave, got [2]atomic.Int64 // sums of random values
	var sides sync.WaitGroup
	for side, p := range parties {
		sides.Go(func() {
			defer p.Close()
			modeltest.Stress(2+side, func(ctx context.Context, _ int, r *rand.Rand) {
				mine := r.Int64()
				var theirs *int64
				if r.IntN(4) == 0 {
					offer := p.Offer(&mine)
					modeltest.Await(ctx, offer.Done())
					theirs, _ = offer.Settle()
				} else {
					theirs, _ = p.Meet(ctx, &mine)
				}
				if theirs != nil {
					gave[side].Add(mine)
					got[side].Add(*theirs)
				}
			})
		})
	}
	sides.Wait()
	assert.NotZero(t, gave[0].Load())
	assert.Equal(t, gave[0].Load(), got[1].Load())
	assert.Equal(t, gave[1].Load(), got[0].Load())
}

func TestCancellationRacingRoundsKeepsPartiesInStep(t *testing.T) {
	const parties = 4
	b := rendezvous.NewBarrier(parties)
	var rounds [parties]int
	var reached [2][parties]int // by parity of the round: only the barrier orders these
	modeltest.Stress(parties, func(ctx context.Context, id int, r *rand.Rand) {
		round := rounds[id]
		reached[round%2][id] = round
		var err error
		if r.IntN(4) == 0 {
			arrival := b.Arrive()
			modeltest.Await(ctx, arrival.Done())
			err = arrival.Settle()
		} else {
			err = b.Wait(ctx)
		}
		if err == nil {
			assert.Equal(t, [parties]int{round, round, round, round}, reached[round%2])
			rounds[id]++
		}
	}, b.Close)
	assert.NotZero(t, rounds[0])
	assert.Equal(t, [parties]int{rounds[0], rounds[0], rounds[0], rounds[0]}, rounds)
}

func TestZeroBarrierPanicsRatherThanHoldNobody(t *testing.T) {
	const want = "rendezvous: Barrier not made by NewBarrier"
	var b rendezvous.Barrier
	assert.PanicsWithValue(t, want, func() { _ = b.Wait(t.Context()) })
	assert.PanicsWithValue(t, want, func() { b.Arrive() })
}
