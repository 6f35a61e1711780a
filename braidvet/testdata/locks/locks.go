package locks

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/cond"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

var (
	ctx context.Context
	mu  rwlock.Fair
	sem *semaphore.Semaphore
)

func work() error { return nil }

func everyKind(r *rwlock.ReaderFirst, w *struct{ rwlock.WriterFirst }, m *borrow.Mutex, k *keyed.Lock[int], ks *keyed.Semaphore[int]) {
	mu.Lock(ctx)          // want "the error of Lock is ignored"
	r.RLock(ctx)          // want "error of RLock"
	w.Lock(ctx)           // want "error of Lock"
	m.Lock(ctx)           // want "error of Lock"
	sem.Acquire(ctx, 1)   // want "error of Acquire"
	k.Lock(ctx, 1)        // want "error of Lock"
	k.RLock(ctx, 1)       // want "error of RLock"
	k.LockAll(ctx, 1, 2)  // want "error of LockAll"
	ks.Acquire(ctx, 1, 1) // want "error of Acquire"
	mu.TryLock()          // want "the result of TryLock is ignored"
	mu.TryRLock()         // want "result of TryRLock"
	m.TryLock()           // want "result of TryLock"
	k.TryLock(1)          // want "result of TryLock"
	sem.TryAcquire(1)     // want "result of TryAcquire"
	ks.TryAcquire(1, 1)   // want "result of TryAcquire"
	go mu.Lock(ctx)       // want "ignored"
	defer mu.Lock(ctx)    // want "ignored"
}

type store[K comparable] struct{ rows keyed.Lock[K] }

func (s *store[K]) lock(key K) error { return s.rows.Lock(ctx, key) }

func pause() error {
	defer sem.Release(1)
	return sem.Acquire(ctx, 0)
}

func wrapped(s *store[int]) {
	s.lock(1) // want "the error of lock is ignored"
	_ = s.lock(2)
	pause()
	work()
}

func otherCalls(std *sync.Mutex, c *cond.Cond, m *borrow.Mutex) {
	std.Lock()
	std.TryLock()
	mu.Locker().Lock()
	mu.RLocker()
	mu.RequestLock()
	c.Wait(ctx, std)
	m.WithLoan(ctx, nil)
}

func overwritten(m *borrow.Mutex) error {
	err := mu.Lock(ctx) // want "ignored"
	defer mu.Unlock()
	loan, err := m.Borrow(ctx) // want "the error of Borrow is ignored"
	defer loan.Return()
	err = work()
	return err
}

func deferredTooSoon() error {
	err := mu.Lock(ctx) // want "if Lock fails, the Unlock at line \\d+ still runs"
	defer mu.Unlock()
	if err != nil {
		return err
	}
	return work()
}

func onlyLogged() error {
	if err := sem.Acquire(ctx, 1); err != nil { // want "the Release at line"
		log.Print(err)
	}
	defer sem.Release(1)
	return work()
}

func returnForgotten(w http.ResponseWriter) {
	if err := sem.Acquire(ctx, 1); err != nil { // want "the Release at line"
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
	defer sem.Release(1)
	if err := mu.Lock(ctx); err != nil { // want "the Unlock at line"
		log.Print(err)
	}
	_ = work()
	mu.Unlock()
}

func releasedInAClosure(g *errgroup.Group, k *keyed.Lock[int]) error {
	for key := range 3 {
		if err := sem.Acquire(ctx, 1); err != nil { // want "the Release at line"
			log.Print(err)
		}
		g.Go(func() error {
			defer sem.Release(1)
			return work()
		})
		if err := k.Lock(ctx, key); err != nil { // want "the Unlock at line"
			log.Print(err)
		}
		go func() { k.Unlock(key) }()
	}
	err := mu.Lock(ctx) // want "the Unlock at line"
	defer func() { mu.Unlock() }()
	return err
}

func checkedAfterwards(k *keyed.Lock[int]) bool {
	ok := k.TryRLock(1) // want "the RUnlock at line"
	_ = work()
	k.RUnlock(1)
	return ok
}

func silenced(m *borrow.Mutex) {
	_ = mu.Lock(ctx)
	defer mu.Unlock()
	_ = m.TryLock()
	loan, _ := m.Borrow(ctx)
	loan.Return()
	err := sem.Acquire(ctx, 1)
	_ = err
	sem.Release(1)
}

func checked() error {
	if err := mu.Lock(ctx); err != nil {
		return fmt.Errorf("locking: %w", err)
	}
	defer mu.Unlock()
	if ok := sem.TryAcquire(1); ok {
		defer sem.Release(1)
	}
	return work()
}

func checkedByAHelper(must func(error)) {
	err := mu.Lock(ctx)
	must(err)
	defer mu.Unlock()
}

func checkedWithAnother() error {
	err := mu.Lock(ctx)
	if err := errors.Join(err, nil); err != nil {
		return err
	}
	defer mu.Unlock()
	return nil
}

func checkedByTheCaller() (err error) {
	err = mu.Lock(ctx)
	return
}

func checkedByAnEarlierClosure() {
	var err error
	defer func() { log.Print(err) }()
	err = mu.Lock(ctx)
}

func checkedByTheHandle() error {
	t, err := sem.Request(1)
	if t != nil {
		t.Release()
	}
	err = work()
	return err
}

func retried() {
	for {
		if err := mu.Lock(ctx); err == nil {
			break
		}
	}
	defer mu.Unlock()
}

func takenAnotherWay(slowly func()) {
	if ok := mu.TryLock(); !ok {
		slowly()
	}
	defer mu.Unlock()
	if ok := sem.TryAcquire(1); !ok {
		_ = sem.Acquire(ctx, 1)
	}
	defer sem.Release(1)
}

func givesUpTheCallersUnit() error {
	err := sem.Acquire(ctx, 1)
	if err != nil {
		sem.Release(1)
	}
	return err
}

func releasesWhatItGot() {
	got := 0
	for range 3 {
		if err := sem.Acquire(ctx, 1); err != nil {
			break
		}
		got++
	}
	for range got {
		sem.Release(1)
	}
}

func releasesNothing(n int64) {
	if err := sem.Acquire(ctx, n); err != nil {
		n = 0
	}
	defer sem.Release(n)
}

func closureKnows(k *keyed.Lock[int]) {
	err := mu.Lock(ctx)
	failed := err != nil
	defer func() {
		if failed {
			return
		}
		mu.Unlock()
	}()
	err = k.Lock(ctx, 1)
	held := err == nil
	defer func() {
		if held {
			k.Unlock(1)
		}
	}()
}

func swapsTheCallersUnit() {
	if err := sem.Acquire(ctx, 1); err == nil {
		return
	}
	sem.Release(1)
}
