package waitq

import (
	"context"
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// room is a primitive with one blocking waiter that stays, so that parkers are kept.
type room struct {
	mu       Mutex
	queue    Queue[int]
	resident *Waiter[int]
}

func newRoom(t *testing.T) *room {
	r := new(room)
	r.resident = r.queue.PushBlocking(t.Context(), &r.mu, 0, nil)
	return r
}

func (r *room) recycle(w *Waiter[int]) {
	if !w.Granted() {
		r.queue.Remove(w)
	}
	r.queue.Recycle(&r.mu, w)
}

// register parks with ctx until the spare parker is registered with it.
func (r *room) register(ctx context.Context, t *testing.T) {
	for range parksToRegister {
		w := r.queue.PushBlocking(ctx, &r.mu, 0, nil)
		r.queue.Grant(w)
		require.NoError(t, w.Park(ctx))
		r.recycle(w)
	}
	require.NotNil(t, r.mu.spare.stop)
}

func TestRegisteredContextWakesEachOfItsWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRoom(t)
		ctx, cancel := context.WithCancel(t.Context())
		r.register(ctx, t)
		cancel()
		for range 2 { // the second checked its context just before that ended
			w := r.queue.PushBlocking(ctx, &r.mu, 0, nil)
			require.ErrorIs(t, w.Park(ctx), context.Canceled)
			r.recycle(w)
		}
	})
}

func TestRegisteredContextWakesNobodyElse(t *testing.T) {
	for _, cancelFirst := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			r := newRoom(t)
			ctx, cancel := context.WithCancel(t.Context())
			r.register(ctx, t)
			if cancelFirst {
				cancel()
			}
			w := r.queue.PushBlocking(t.Context(), &r.mu, 0, nil)
			cancel()
			synctest.Wait()
			assert.Empty(t, w.parker.wake)
		})
	}
}

func TestIdlePrimitiveKeepsNoChannelOrRegistration(t *testing.T) {
	r := newRoom(t)
	r.register(t.Context(), t)
	kept := r.mu.spare
	r.recycle(r.resident)
	assert.Nil(t, r.mu.spare)
	assert.Nil(t, kept.stop)
	assert.Equal(t, &Waiter[int]{}, r.queue.spare)
}

func TestVetFlagsACopyOfEveryPrimitive(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "vet", "-copylocks", "./testdata/copies").CombinedOutput()
	require.Error(t, err)
	for _, name := range []string{"semaphore.Semaphore", "rwlock.ReaderFirst", "rwlock.WriterFirst", "rwlock.Fair", "borrow.Mutex", "slot.Slot", "rendezvous.Barrier", "keyed.Lock", "keyed.Semaphore", "cond.Cond"} {
		assert.Regexp(t, `passes lock by value: \S*/`+name, string(out))
	}
}
