package inspect_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rendezvous"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/cond"
	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
	"github.com/braid/braid/sync/slot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorded runs test in a bubble, while recording.
func recorded(t *testing.T, test func(*testing.T)) {
	defer inspect.Start()()
	synctest.Test(t, test)
}

// line returns the caller's line, whatever it is given.
func line(...any) int {
	_, _, n, _ := runtime.Caller(1)
	return n
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// elsewhere calls f in another goroutine, and waits for it.
func elsewhere(f func()) {
	var running sync.WaitGroup
	running.Go(f)
	running.Wait()
}

func lines(uses []inspect.Use) (numbers []int) {
	for _, u := range uses {
		numbers = append(numbers, u.Line)
	}
	return numbers
}

// A form is a way to take something that only one can hold.
type form func(context.Context) (release func(), ok bool)

// exclusiveForms returns new primitives' forms, by the name that they are reported
// under. Each form is on one line.
func exclusiveForms() map[string]form {
	sem, tenants, buffer := semaphore.New(2), keyed.NewSemaphore[int](2, 2), slot.New[int]()
	rw, mu, keys := new(rwlock.Fair), new(borrow.Mutex), new(keyed.Lock[int])
	type ctx = context.Context
	lent := func(l borrow.Loan, err error) (func(), bool) { return l.Return, err == nil }
	return map[string]form{
		"semaphore.Acquire":    func(c ctx) (func(), bool) { return func() { sem.Release(2) }, sem.Acquire(c, 2) == nil },
		"semaphore.TryAcquire": func(ctx) (func(), bool) { return func() { sem.Release(2) }, sem.TryAcquire(2) },
		"semaphore.Request":    func(c ctx) (func(), bool) { return modeltest.Hold(c, must(sem.Request(2))) },
		"rwlock.Lock":          func(c ctx) (func(), bool) { return rw.Unlock, rw.Lock(c) == nil },
		"rwlock.TryLock":       func(ctx) (func(), bool) { return rw.Unlock, rw.TryLock() },
		"rwlock.RequestLock":   func(c ctx) (func(), bool) { return modeltest.Hold(c, rw.RequestLock()) },
		"borrow.Lock":          func(c ctx) (func(), bool) { return mu.Unlock, mu.Lock(c) == nil },
		"borrow.TryLock":       func(ctx) (func(), bool) { return mu.Unlock, mu.TryLock() },
		"borrow.Borrow":        func(c ctx) (func(), bool) { return lent(mu.Borrow(c)) },
		"borrow.RequestLock":   func(c ctx) (func(), bool) { return modeltest.Hold(c, mu.RequestLock()) },
		"borrow.RequestBorrow": func(c ctx) (func(), bool) { return modeltest.Hold(c, mu.RequestBorrow()) },
		"slot.RequestPut":      func(c ctx) (func(), bool) { return modeltest.Hold(c, buffer.RequestPut()) },
		"keyed.Lock":           func(c ctx) (func(), bool) { return func() { keys.Unlock(1) }, keys.Lock(c, 1) == nil },
		"keyed.TryLock":        func(ctx) (func(), bool) { return func() { keys.Unlock(1) }, keys.TryLock(1) },
		"keyed.LockAll":        func(c ctx) (func(), bool) { return func() { keys.UnlockAll(1) }, keys.LockAll(c, 1, 1) == nil },
		"keyed.RequestLock":    func(c ctx) (func(), bool) { return modeltest.Hold(c, keys.RequestLock(1)) },
		"keyed.Acquire":        func(c ctx) (func(), bool) { return func() { tenants.Release(1, 2) }, tenants.Acquire(c, 1, 2) == nil },
		"keyed.TryAcquire":     func(ctx) (func(), bool) { return func() { tenants.Release(1, 2) }, tenants.TryAcquire(1, 2) },
		"keyed.Request":        func(c ctx) (func(), bool) { return modeltest.Hold(c, must(tenants.Request(1, 2))) },
	}
}

func assertNothingRecorded(t *testing.T) {
	t.Helper()
	assert.Zero(t, inspect.Snapshot())
	assert.Zero(t, pprof.Lookup("braid.holds").Count())
	assert.Zero(t, pprof.Lookup("braid.waits").Count())
}

func TestEveryFormIsRecordedFromItsWaitToItsRelease(t *testing.T) {
	for call, take := range exclusiveForms() {
		t.Run(call, func(t *testing.T) {
			recorded(t, func(t *testing.T) {
				release, _ := take(t.Context())
				time.Sleep(time.Minute)
				report := inspect.Snapshot()
				require.Len(t, report.Holds, 1)
				first := report.Holds[0]
				assert.Equal(t, call, first.Call)
				assert.Contains(t, first.Function, "exclusiveForms")
				assert.Equal(t, time.Minute, first.Age)
				assert.Regexp(t, fmt.Sprintf(`for 1m0s .*/inspect_test.go:%d\n`, first.Line), report.String())

				if !strings.Contains(call, "Try") {
					var releaseNext func()
					next := func(ctx context.Context) error { releaseNext, _ = take(ctx); return nil }
					require.NoError(t, modeltest.Start(t.Context(), next).Settle(), "cancelled, it leaves no record")
					modeltest.Start(t.Context(), next)
					time.Sleep(time.Second)
					waits := inspect.Snapshot().Waits
					require.Len(t, waits, 1)
					assert.Equal(t, first.Line, waits[0].Line)
					assert.Equal(t, time.Second, waits[0].Age)
					assert.NotEqual(t, first.Goroutine, waits[0].Goroutine)

					release()
					synctest.Wait()
					waits[0].Age, release = 0, releaseNext
					assert.Equal(t, inspect.Report{Holds: waits}, inspect.Snapshot())
				}
				elsewhere(release)
				assertNothingRecorded(t)
			})
		})
	}
}

func TestWaitsForEventsLeaveNoHold(t *testing.T) {
	var c cond.Cond
	var mu sync.Mutex
	buffer, barrier := slot.New[int](), rendezvous.NewBarrier(2)
	a, b := rendezvous.Pair[int, int]()
	type ctx = context.Context
	for call, f := range map[string]struct{ wait, end func(ctx) }{
		"cond.Wait":         {func(x ctx) { mu.Lock(); _ = c.Wait(x, &mu); mu.Unlock() }, func(ctx) { c.Signal() }},
		"cond.RequestWait":  {func(x ctx) { modeltest.Hold(x, c.RequestWait()) }, func(ctx) { c.Broadcast() }},
		"slot.Take":         {func(x ctx) { must(buffer.Take(x)) }, func(x ctx) { _ = buffer.Put(x, 1) }},
		"rendezvous.Wait":   {func(x ctx) { _ = barrier.Wait(x) }, func(x ctx) { _ = barrier.Wait(x) }},
		"rendezvous.Arrive": {func(ctx) { <-barrier.Arrive().Done() }, func(x ctx) { _ = barrier.Wait(x) }}, //braidvet:ignore only the wait is under test
		"rendezvous.Meet":   {func(x ctx) { must(a.Meet(x, 1)) }, func(x ctx) { must(b.Meet(x, 1)) }},
		"rendezvous.Offer":  {func(ctx) { <-a.Offer(1).Done() }, func(x ctx) { must(b.Meet(x, 1)) }},                                             //braidvet:ignore only the wait is under test
		"slot.RequestTake":  {func(ctx) { s := slot.New[int](); time.AfterFunc(time.Second, s.Close); <-s.RequestTake().Ready() }, func(ctx) {}}, //braidvet:ignore only the wait is under test
	} {
		recorded(t, func(t *testing.T) {
			go f.wait(t.Context())
			synctest.Wait()
			waits := inspect.Snapshot().Waits
			require.Len(t, waits, 1, call)
			assert.Equal(t, call, waits[0].Call)
			f.end(t.Context())
			time.Sleep(time.Minute)
			assertNothingRecorded(t)
		})
	}
}

func TestReleaseEndsTheCallersOwnHoldFirst(t *testing.T) {
	var rw rwlock.Fair
	var keys keyed.Lock[int]
	sem, tenants := semaphore.New(9), keyed.NewSemaphore[int](9, 9)
	for _, shared := range []struct {
		take    func() bool
		release func()
	}{
		{rw.TryRLock, rw.RUnlock},
		{func() bool { return keys.TryRLock(1) }, func() { keys.RUnlock(1) }},
		{func() bool { return sem.TryAcquire(1) }, func() { sem.Release(1) }},
		{func() bool { return tenants.TryAcquire(1, 1) }, func() { tenants.Release(1, 1) }},
	} {
		require.True(t, shared.take()) // before recording
		recorded(t, func(t *testing.T) {
			elsewhere(func() { shared.take() })
			shared.take()
			elsewhere(func() { shared.take() })
			holds := inspect.Snapshot().Holds
			require.Len(t, holds, 3)

			shared.release()
			assert.Equal(t, []inspect.Use{holds[0], holds[2]}, inspect.Snapshot().Holds)
			shared.release()
			assert.Len(t, inspect.Snapshot().Holds, 2, "that was the hold from before recording")
			shared.release()
			assert.Equal(t, holds[2:], inspect.Snapshot().Holds, "a hand-off ends the oldest")
			shared.release()
			assertNothingRecorded(t)
		})
	}
}

func TestReleaseIsMatchedToAHoldBySize(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(20)
		five := line(s.TryAcquire(5))
		_ = s.TryAcquire(2)
		three := line(s.TryAcquire(3))
		elsewhere(func() { s.Release(2) })
		assert.Equal(t, []int{five, three}, lines(inspect.Snapshot().Holds))
		s.Release(4)
		holds := inspect.Snapshot().Holds
		require.Equal(t, []int{five}, lines(holds))
		assert.EqualValues(t, 4, holds[0].Units)
	})
}

func TestTicketEndsItsOwnHold(t *testing.T) {
	var rw rwlock.Fair
	early := rw.RequestRLock()
	recorded(t, func(t *testing.T) {
		first := rw.RequestRLock()
		second, secondLine := rw.RequestRLock(), line()
		call := line(rw.TryRLock())
		first.Release()
		early.Release()
		assert.Equal(t, []int{secondLine, call}, lines(inspect.Snapshot().Holds))
		rw.RUnlock()
		assert.Equal(t, []int{secondLine}, lines(inspect.Snapshot().Holds))
		second.Release()
	})
}

func TestTicketsUnitsReleasedThroughTheSemaphoreAreNotHeld(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(9)
		kept := line(s.Request(1))
		must(s.Request(2)) //braidvet:ignore released through the semaphore
		s.Release(2)
		assert.Equal(t, []int{kept}, lines(inspect.Snapshot().Holds))
	})
}

func TestKeysOfATicketStayWithTheGoroutineThatAsked(t *testing.T) {
	recorded(t, func(t *testing.T) {
		var keys keyed.Lock[string]
		require.NoError(t, keys.LockAll(t.Context(), "a", "b"))
		keys.RequestLockAll("a", "b").Release()
		ticket, asked := keys.RequestLockAll("a", "b"), line()
		elsewhere(func() { keys.UnlockAll("a", "b") })
		report := inspect.Snapshot()
		assert.Equal(t, []int{asked, asked}, lines(report.Holds))
		assert.Contains(t, report.String(), fmt.Sprintf(`keyed.RequestLockAll("a") on %p for 0s`, &keys))
		ticket.Release()
		assertNothingRecorded(t)
	})
}

func TestRefusedRequestLeavesNoRecord(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(1)
		_, err := s.Request(2)
		require.Error(t, err)
		require.Error(t, s.Acquire(t.Context(), 2))
		require.NoError(t, s.Acquire(t.Context(), 0))
		assertNothingRecorded(t)
	})
}

func TestPointerKeyIsNotFollowed(t *testing.T) {
	key := &struct{ guarded string }{"secret"}
	assert.Contains(t, inspect.Use{Key: key}.String(), fmt.Sprintf("(%p)", key))
}

func TestRecordingLastsUntilEveryStartIsStopped(t *testing.T) {
	s := semaphore.New(9)
	stopFirst, stopSecond := inspect.Start(), inspect.Start()
	ticket := must(s.Request(1))
	stopFirst()
	stopFirst()
	assert.Len(t, inspect.Snapshot().Holds, 1)
	stopSecond()
	assertNothingRecorded(t)

	defer inspect.Start()()
	assertNothingRecorded(t)
	_ = s.TryAcquire(1)
	ticket.Release()
	assert.Len(t, inspect.Snapshot().Holds, 1)
}

func holdInProfile(s *semaphore.Semaphore) { _ = s.Acquire(context.Background(), 1) }

func TestProfilesHaveTheStacksOfHoldersAndWaiters(t *testing.T) {
	profile := func(name string) string {
		var text strings.Builder
		require.NoError(t, pprof.Lookup(name).WriteTo(&text, 1))
		return text.String()
	}
	recorded(t, func(t *testing.T) {
		s := semaphore.New(1, semaphore.Overtake(0))
		_ = s.TryAcquire(1)
		go holdInProfile(s)
		synctest.Wait()
		assert.Contains(t, profile("braid.waits"), "holdInProfile")
		assert.NotContains(t, profile("braid.holds"), "holdInProfile")
		s.Release(1)
		synctest.Wait()
		assert.Contains(t, profile("braid.waits"), "total 0")
		assert.Regexp(t, `(?s)total 1\n.*holdInProfile`, profile("braid.holds"))
	})
}

func TestProfileStacksBeginAtTheMethodThatWasCalled(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(1)
		for range 2 {
			go holdInProfile(s)
		}
		synctest.Wait()
		for _, name := range []string{"braid.holds", "braid.waits"} {
			var text strings.Builder
			require.NoError(t, pprof.Lookup(name).WriteTo(&text, 1))
			assert.Regexp(t, `@.*\n#.*\(\*Semaphore\)\.Acquire.*\n#.*holdInProfile`, text.String())
		}
		s.Release(1)
	})
}

// useAny returns an op for stress tests that holds one thing at a time, and so
// cannot deadlock.
func useAny(t *testing.T) func(context.Context, int, *rand.Rand) {
	var rw rwlock.WriterFirst
	sem := semaphore.New(4)
	forms := []form{
		func(ctx context.Context) (func(), bool) { return rw.RUnlock, rw.RLock(ctx) == nil },
		func(ctx context.Context) (func(), bool) { return rw.Unlock, rw.Lock(ctx) == nil },
		func(ctx context.Context) (func(), bool) { return func() { sem.Release(1) }, sem.Acquire(ctx, 1) == nil },
		func(ctx context.Context) (func(), bool) { return func() { sem.Release(3) }, sem.Acquire(ctx, 3) == nil },
	}
	forms = append(forms, forms...)
	for _, f := range exclusiveForms() {
		forms = append(forms, f)
	}
	return func(ctx context.Context, _ int, r *rand.Rand) {
		release, ok := forms[r.IntN(len(forms))](ctx)
		if r.IntN(32) == 0 {
			assert.Empty(t, inspect.Snapshot().Deadlocks)
		}
		if modeltest.Dawdle(r); ok && r.IntN(2) == 0 {
			release()
		} else if ok {
			elsewhere(release)
		}
	}
}

func TestCancellationRacingGrantsAndHandOffsLeavesNoRecord(t *testing.T) {
	defer inspect.Start()()
	modeltest.Stress(6, useAny(t))
	assertNothingRecorded(t)
}

func TestRecordingCanBeSwitchedUnderLoad(t *testing.T) {
	use, stop := useAny(t), inspect.Start()
	defer func() { stop() }()
	modeltest.Stress(6, func(ctx context.Context, id int, r *rand.Rand) {
		if id == 0 && r.IntN(16) == 0 {
			stop()
			use(ctx, id, r)
			stop = inspect.Start()
		}
		use(ctx, id, r)
	})
	assertNothingRecorded(t)
}

// A fakeTest is a test that can fail without failing the real one.
type fakeTest struct {
	cleanup func()
	errors  string
}

func (*fakeTest) Helper()                             {}
func (f *fakeTest) Cleanup(cleanup func())            { f.cleanup = cleanup }
func (f *fakeTest) Errorf(format string, args ...any) { f.errors += fmt.Sprintf(format, args...) }

func TestCheckReleasedNamesWhatTheTestLeaked(t *testing.T) {
	recorded(t, func(t *testing.T) {
		var test fakeTest
		s := semaphore.New(3)
		earlier := line(s.TryAcquire(1))
		inspect.CheckReleased(&test)
		leak := line(s.TryAcquire(2))
		queued := line(s.Request(3))
		test.cleanup()
		assert.Contains(t, test.errors, fmt.Sprintf("inspect_test.go:%d\n", leak))
		assert.Contains(t, test.errors, fmt.Sprintf("inspect_test.go:%d\n", queued))
		assert.NotContains(t, test.errors, fmt.Sprintf("inspect_test.go:%d\n", earlier))
	})
	assertNothingRecorded(t)
}

func TestCheckReleasedLetsGoroutinesFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inspect.CheckReleased(t)
		s := semaphore.New(1)
		require.True(t, s.TryAcquire(1))
		time.AfterFunc(900*time.Millisecond, func() { s.Release(1) })
	})
}
