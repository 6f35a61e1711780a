package handles

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"sync"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/pgsem"
	"github.com/braid/braid/sync/treesem"
)

type holder struct {
	ticket *rwlock.Ticket
	err    error
	held   bool
}

func (*holder) limited() bool { return true }

var global = mu.RequestLock()

func failed(err error) bool { return err != nil }

func take(...any) {}

func deferred() error {
	t, err := sem.Request(1)
	if err != nil {
		return err
	}
	defer t.Release()
	select {
	case <-t.Ready():
		return work()
	case <-quit:
		return nil
	}
}

func everyCase() {
	for {
		t := mu.RequestLock()
		select {
		case <-t.Ready():
			t.Release()
			continue
		case <-quit:
			(t).Release()
			return
		}
	}
}

func returned() (*rwlock.Ticket, func(), *holder) {
	a, b, c := mu.RequestLock(), mu.RequestLock(), mu.RequestLock()
	return a, b.Release, &holder{ticket: c}
}

func returnedByName() (lease *pgsem.Lease, err error) {
	lease, err = pg.Acquire(ctx, 1)
	return
}

func stored(h *holder, m map[int]*rwlock.Ticket, p **rwlock.Ticket, ch chan *rwlock.Ticket) (all []*rwlock.Ticket) {
	h.ticket, m[0], *p, global = mu.RequestLock(), mu.RequestLock(), mu.RequestLock(), mu.RequestLock()
	ch <- mu.RequestLock()
	t := mu.RequestLock()
	alias := t
	return append(all, alias, mu.RequestLock())
}

func passedOn(wg *sync.WaitGroup) {
	take(sem.Request(1))
	a, b, c, d := mu.RequestLock(), mu.RequestLock(), mu.RequestLock(), mu.RequestLock()
	go take(a)
	context.AfterFunc(ctx, b.Release)
	wg.Go(func() { defer c.Release() })
	defer func() { d.Release() }()
	defer mu.RequestLock().Release()
}

func sentOrReleased(out chan<- *rwlock.Ticket) {
	t := mu.RequestLock()
	select {
	case out <- t:
	case <-quit:
		t.Release()
	}
}

func closureMadeEarlier() {
	var t *rwlock.Ticket
	defer func() {
		if t != nil {
			t.Release()
		}
	}()
	t = mu.RequestLock()
}

func pointerTakenEarlier() {
	var t *rwlock.Ticket
	defer take(&t)
	t = mu.RequestLock()
}

func assignedInAClosure() {
	var t *rwlock.Ticket
	func() { t = mu.RequestLock() }()
	t.Release()
}

func behindAnInterface(write bool) {
	var t interface{ Release() }
	if write {
		t = mu.RequestLock()
	} else {
		t = own.RequestBorrow()
	}
	t.Release()
}

func waysToCheckTheError(h *holder) error {
	if lease, err := pg.Acquire(ctx, 1); nil == err {
		defer lease.Release()
	}

	lease, err := node.TryAcquire(ctx, 1)
	switch {
	case errors.Is(err, treesem.ErrBusy), err == context.Canceled:
		return nil
	case err != nil:
		return err
	}
	_ = lease.Release()

	switch lease, err = node.TryAcquire(ctx, 1); err {
	case treesem.ErrBusy:
	case nil:
		_ = lease.Release()
	default:
		return err
	}

	switch lease, err = node.Acquire(ctx, 1); err.(type) {
	case nil:
		_ = lease.Release()
	}

	lease, err = node.Acquire(ctx, 1)
	if _, ok := errors.AsType[net.Error](err); ok {
		return nil
	}
	if failed(err) {
		return err
	}
	_ = lease.Release()

	lease, err = node.Acquire(ctx, 1)
	if err = errors.Join(err); err != nil {
		return err
	}
	_ = lease.Release()

	lease, err = node.Acquire(ctx, 1)
	if got := err == nil; got {
		_ = lease.Release()
	}

	if lease, h.err = node.Acquire(ctx, 1); h.err != nil {
		return h.err
	}
	_ = lease.Release()

	if lease, _ = node.Acquire(ctx, 1); lease == nil {
		return nil
	}
	return lease.Release()
}

func retried() error {
	var lease *treesem.Lease
	var err error
	for attempt := 0; attempt < 3; attempt++ {
		if lease, err = node.TryAcquire(ctx, 1); !errors.Is(err, treesem.ErrBusy) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("no lease: %w", err)
	}
	return lease.Release()
}

func keptBetweenRounds(tick chan int) {
	var t *rwlock.Ticket
	for {
		if t == nil {
			t = mu.RequestLock()
		}
		select {
		case <-t.Ready():
			t.Release()
			t = nil
		case <-tick:
		}
	}
}

func sameCondition(h *holder, n, mode int) {
	var a, b, c *rwlock.Ticket
	if n > 0 && !h.held {
		a = mu.RequestLock()
	}
	if h.limited() {
		b = mu.RequestLock()
	}
	switch mode {
	case 1:
		c = mu.RequestLock()
	}
	if mode == 1 {
		c.Release()
	}
	if h.limited() {
		b.Release()
	}
	if n <= 0 || h.held {
		return
	}
	a.Release()
}

func oppositeConditions(early bool) {
	t := mu.RequestLock()
	if early {
		t.Release()
	}
	_ = work()
	if !early {
		t.Release()
	}
}

func flags(h *holder) {
	var released bool
	t := mu.RequestLock()
	if work() != nil {
		t.Release()
		released = true
	}
	if released {
		return
	}
	t.Release()

	t = mu.RequestLock()
	if have := t != nil; have {
		t.Release()
	}

	if work() != nil {
		t = mu.RequestLock()
		h.held = true
	}
	if h.held {
		t.Release()
	}
}

func zeroLoan() {
	loan, _ := own.Borrow(ctx)
	if loan != (borrow.Loan{}) {
		loan.Return()
	}
}

func releasedTwice() {
	t := mu.RequestLock()
	for range 2 {
		t.Release()
	}
}

func die() { os.Exit(1) }

func noWayBack(n int, logger interface{ Fatalf(string, ...any) }) {
	t := mu.RequestLock()
	switch n {
	case 0:
		panic("no")
	case 1:
		log.Fatal("no")
	case 2:
		die()
	case 3:
		logger.Fatalf("no")
	case 4:
		select {}
	default:
		t.Release()
	}
}

func closedWithItsIssuer() error {
	if _, err := node.Acquire(ctx, 1); err != nil {
		return err
	}
	return node.Close()
}

func issuerClosedAtTheEnd() {
	defer pg.Close()
	if lease, err := pg.TryAcquire(ctx, 1); err == nil {
		log.Print(lease.Token())
	}
}

func conditionInOtherWords(keys []string) {
	var t *rwlock.Ticket
	if len(keys) > 0 {
		t = mu.RequestLock()
	}
	if len(keys) == 0 {
		return
	}
	t.Release()
}

func nilChannelBetweenRequests(tick chan int) {
	var t *rwlock.Ticket
	var ready <-chan struct{}
	for {
		select {
		case <-tick:
			if ready == nil {
				t = mu.RequestLock()
				ready = t.Ready()
			}
		case <-ready:
			t.Release()
			ready = nil
		case <-quit:
			if ready != nil {
				t.Release()
			}
			return
		}
	}
}

func awaitOrRelease(t *rwlock.Ticket) error {
	err := await(t)
	if err != nil {
		t.Release()
	}
	return err
}

func releasedByAHelper() {
	if t := mu.RequestLock(); awaitOrRelease(t) == nil {
		t.Release()
	}
}

func releasedByGoroutines() {
	a, b, c := mu.RequestLock(), mu.RequestLock(), mu.RequestLock()
	go func() {
		defer a.Release()
		<-a.Ready()
	}()
	go func() {
		select {
		case <-b.Ready():
		case <-quit:
		}
		b.Release()
	}()
	defer c.Release()
	go func() {
		select {
		case <-c.Ready():
			c.Release()
		case <-quit:
		}
	}()
}
