package handles

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/semaphore"
)

func TestCleanup(t *testing.T) {
	lease, err := pg.Acquire(ctx, 1)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, lease.Release()) })

	ticket, err := sem.Request(1)
	if !assert.NoError(t, err) || !assert.Equal(t, 1, sem.Stats().InUse) {
		return
	}
	t.Cleanup(ticket.Release)
}

func failedTest(tb testing.TB) {
	ticket := mu.RequestLock()
	select {
	case <-ticket.Ready():
		ticket.Release()
	case <-quit:
		tb.Error("not granted")
	case <-ctx.Done():
		require.FailNow(tb, "not granted")
	}
}

func TestFailureIsExpected(t *testing.T) {
	_, err := sem.Request(99)
	require.ErrorIs(t, err, semaphore.ErrTooLarge)
	_, err = sem.Request(99)
	fmt.Println(err)
	if _, err := sem.Request(99); !errors.Is(err, semaphore.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if _, err := sem.Request(99); err == nil {
		t.Error("granted")
	}
	assert.Panics(t, func() { _, _ = sem.Request(-1) })
}

func hold() *rwlock.Ticket { return mu.RequestLock() }

func TestHelperSetsUpAHold(t *testing.T) { hold() }

func TestLeaks(t *testing.T) {
	_, err := sem.Request(1) // want "discarded"
	require.NoError(t, err)
	if _, err := sem.Request(1); err != nil { // want "discarded"
		t.Fatal(err)
	}
	ticket, err := sem.Request(1) // want "leaks"
	fmt.Println(err)
	<-ticket.Ready()
	go func() { mu.RequestLock() }() // want "discarded"
}
