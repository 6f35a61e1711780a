package lease_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/lease"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ttl      = 8 * time.Second
	interval = ttl / 4
	validity = ttl * 9 / 10
)

var errDone = errors.New("done")

// A rig is a keeper on a manual clock. Its store keeps every key until answer is set.
type rig struct {
	*lease.Keeper[int]
	manualClock
	answer   func(ctx context.Context, keys []int) ([]int, error)
	renewals []time.Duration
}

func newRig() *rig {
	r := &rig{answer: func(_ context.Context, keys []int) ([]int, error) { return keys, nil }}
	r.Keeper = lease.NewKeeper(lease.Config[int]{TTL: ttl, Clock: &r.manualClock,
		Renew: func(ctx context.Context, keys []int) ([]int, error) {
			r.renewals = append(r.renewals, r.elapsed)
			return r.answer(ctx, keys)
		}})
	return r
}

func (r *rig) hold(key int) *lease.Lease[int] { return r.Hold(key, r.Keeper.Now()) }

func unreachable(context.Context, []int) ([]int, error) { return nil, io.EOF }

func TestLeasesAreRenewedTogetherUntilTheyEnd(t *testing.T) {
	r := newRig()
	a := r.hold(1)
	r.advance(interval / 2)
	b := r.hold(2)
	r.advance(10*ttl - interval/2)
	assert.Len(t, r.renewals, 40)

	assert.True(t, a.End(errDone))
	assert.False(t, a.End(io.EOF))
	assert.Equal(t, errDone, a.Err())
	assert.True(t, b.End(errDone))
	r.advance(ttl)
	assert.Len(t, r.renewals, 40)
	assert.Nil(t, r.next(), "an idle keeper has no timer")

	c := r.hold(3)
	r.advance(2 * ttl)
	assert.NoError(t, c.Err())
}

func TestDeadlineCountsFromTheSendingOfTheLastGoodRenewal(t *testing.T) {
	r := newRig()
	ctx := r.hold(1).Context()
	r.answer = func(_ context.Context, keys []int) ([]int, error) {
		r.advance(time.Second)
		r.answer = unreachable
		return keys, nil
	}
	r.advance(interval + validity - 1)
	require.NoError(t, ctx.Err())
	r.advance(1)
	assert.Equal(t, lease.ErrLost, context.Cause(ctx))
}

func TestRefusedLeaseEndsAtOnceAndAlone(t *testing.T) {
	r := newRig()
	refused, kept := r.hold(1), r.hold(2)
	var newer *lease.Lease[int]
	r.answer = func(context.Context, []int) ([]int, error) {
		newer = r.hold(3)
		return []int{2}, nil
	}
	r.advance(interval)
	assert.Equal(t, lease.ErrLost, refused.Err())
	assert.NoError(t, kept.Err())
	assert.NoError(t, newer.Err(), "the store was not asked about it")
}

func TestAnswerAboutAnEarlierLeaseOnAKeyLeavesTheLaterAlone(t *testing.T) {
	r := newRig()
	earlier := r.hold(1)
	var later *lease.Lease[int]
	r.answer = func(context.Context, []int) ([]int, error) {
		later = r.hold(1)
		return nil, nil
	}
	r.advance(interval)
	assert.Equal(t, lease.ErrLost, earlier.Err())
	assert.False(t, earlier.End(errDone))
	assert.NoError(t, later.Err())
}

func TestSilentRenewalIsAbandonedInTimeForAnother(t *testing.T) {
	r := newRig()
	l, healthy := r.hold(1), r.answer
	r.answer = func(ctx context.Context, _ []int) ([]int, error) {
		for ctx.Err() == nil {
			r.advance(time.Millisecond)
		}
		assert.Equal(t, os.ErrDeadlineExceeded, context.Cause(ctx))
		r.answer = healthy
		return nil, ctx.Err()
	}
	r.advance(2 * ttl)
	assert.NoError(t, l.Err())
}

func TestPausedHolderSeesTheLossBeforeAnyTimerFires(t *testing.T) {
	for name, sawLoss := range map[string]func(*rig, *lease.Lease[int]) bool{
		"Context": func(_ *rig, l *lease.Lease[int]) bool { return l.Context().Err() != nil },
		"End":     func(_ *rig, l *lease.Lease[int]) bool { return !l.End(errDone) },
		"Stop":    func(r *rig, _ *lease.Lease[int]) bool { return len(r.Stop(errDone)) == 0 },
	} {
		r := newRig()
		l := r.hold(1)
		r.pause(validity)
		assert.True(t, sawLoss(r, l), name)
		assert.Equal(t, lease.ErrLost, l.Err(), name)
	}
}

func TestLateAnswerRevivesNothing(t *testing.T) {
	r := newRig()
	l := r.hold(1)
	r.answer = func(_ context.Context, keys []int) ([]int, error) {
		r.pause(validity - interval)
		return keys, nil
	}
	r.advance(interval)
	assert.Equal(t, lease.ErrLost, l.Err())
}

func TestRenewWithinOnlyBringsARenewalForward(t *testing.T) {
	r := newRig()
	r.hold(1)
	healthy := r.answer
	r.answer = func(_ context.Context, keys []int) ([]int, error) {
		r.RenewWithin(0) // must wait for this one
		r.advance(time.Second)
		r.answer = healthy
		return keys, nil
	}
	r.RenewWithin(time.Second)
	r.RenewWithin(time.Hour)
	r.advance(2*time.Second + interval)
	assert.Equal(t, []time.Duration{time.Second, 2 * time.Second, 2*time.Second + interval}, r.renewals)
}

func TestStopEndsEverythingAndWaitsForTheRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		returned := false
		k := lease.NewKeeper(lease.Config[int]{TTL: ttl, Renew: func(ctx context.Context, keys []int) ([]int, error) {
			<-ctx.Done()
			time.Sleep(time.Second)
			returned = true
			return keys, nil
		}})
		l := k.Hold(1, k.Now())
		time.Sleep(interval + 1)
		assert.Equal(t, []int{1}, k.Stop(errDone))
		assert.True(t, returned)
		assert.Equal(t, errDone, l.Err())
		assert.Equal(t, errDone, k.Hold(2, k.Now()).Err())
		assert.Empty(t, k.Stop(io.EOF))
	})
}

func TestRenewalsNeverOverlap(t *testing.T) {
	var renewing sync.Mutex
	k := lease.NewKeeper(lease.Config[int]{TTL: time.Hour, Renew: func(_ context.Context, keys []int) ([]int, error) {
		if assert.True(t, renewing.TryLock()) {
			defer renewing.Unlock()
		}
		return slices.Clone(keys), nil
	}})
	var holders sync.WaitGroup
	for key := range 4 {
		holders.Go(func() {
			for range 2000 {
				l := k.Hold(key, k.Now())
				k.RenewWithin(0)
				assert.True(t, l.End(errDone))
			}
		})
	}
	holders.Wait()
	assert.Empty(t, k.Stop(errDone))
}

// The store's clock runs 5% fast, and it makes a lapsed lease anew when asked to
// renew it. Statements are slow or lost in either direction, and the holder pauses.
func TestNoLeaseIsLiveOnceTheStoreHasLetItLapse(t *testing.T) {
	var sawLive, sawLapsed int
	for seed := range uint64(200) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRig()
		delay := func() {
			d := time.Duration(random.ExpFloat64() * float64(ttl/6))
			[]func(time.Duration){r.pause, r.advance}[random.IntN(2)](d)
		}
		var leases []*lease.Lease[int]
		expires, lapsed := map[int]time.Duration{}, map[int]bool{}
		r.answer = func(_ context.Context, keys []int) ([]int, error) {
			if delay(); random.IntN(5) == 0 {
				return nil, io.EOF
			}
			for _, key := range keys {
				lapsed[key] = lapsed[key] || r.elapsed >= expires[key]
				expires[key] = r.elapsed + ttl*95/100
			}
			if delay(); random.IntN(5) == 0 {
				return nil, io.EOF
			}
			return keys, nil
		}
		for key := range 20 {
			sent := r.Keeper.Now()
			expires[key] = r.elapsed + ttl*95/100
			delay()
			leases = append(leases, r.Hold(key, sent))
			delay()
			for _, l := range leases {
				if lapsed[l.Key()] || r.elapsed >= expires[l.Key()] {
					sawLapsed++
					require.Error(t, l.Err(), "seed %d", seed)
				} else if l.Key() < key-5 && random.IntN(2) == 0 && l.Err() == nil {
					sawLive++
				}
			}
		}
	}
	assert.Positive(t, sawLive)
	assert.Positive(t, sawLapsed)
}

func TestIntervalThatLeavesNoTimePanics(t *testing.T) {
	assert.Panics(t, func() { lease.NewKeeper(lease.Config[int]{}) })
	assert.Panics(t, func() { lease.NewKeeper(lease.Config[int]{TTL: ttl, Interval: ttl}) })
}
