package handles

import (
	"errors"
	"log"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/treesem"
)

var _ = mu.RequestLock() // want "discarded"

func discarded() {
	_ = mu.RequestLock()       // want "discarded"
	<-mu.RequestLock().Ready() // want "discarded"
	defer mu.RequestLock()     // want "discarded"
	_, _ = sem.Request(1)      // want "discarded"
}

func onlyTheErrorKept() error {
	if _, err := pg.Acquire(ctx, 1); err != nil { // want "discarded"
		return err
	}
	return work()
}

func onlyTheWinningCase() {
	t := mu.RequestLock() // want "the Ticket from RequestLock leaks: the return at line 33 can be reached without a call of Release"
	select {
	case <-t.Ready():
		defer t.Release()
	case <-quit:
		return
	}
}

func await(t *rwlock.Ticket) error {
	select {
	case <-t.Ready():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func watchedByAHelper() error {
	t := mu.RequestLock() // want "leaks"
	if err := await(t); err != nil {
		return err
	}
	defer t.Release()
	return work()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func throughMust() {
	lost := must(sem.Request(1)) // want "the Ticket from Request leaks"
	<-lost.Ready()
	kept := must(sem.Request(1))
	defer kept.Release()
	defer must(sem.Request(1)).Release()
}

func onlyPrinted() {
	if lease, err := pg.Acquire(ctx, 1); err == nil { // want "leaks"
		log.Print(lease)
	}
}

func onlyTheWinningCaseOfAGoroutine() {
	t := mu.RequestLock() // want "leaks"
	go func() {
		select {
		case <-t.Ready():
			t.Release()
		case <-quit:
		}
	}()
}

func onlyWatched() {
	var t = mu.RequestLock() // want "leaks"
	<-t.Ready()
	_ = t
	go func() { <-t.Ready() }()
}

func earlyReturn(skip bool) error {
	loan, err := own.Borrow(ctx) // want "leaks"
	if err != nil || skip {
		return err
	}
	loan.Return()
	return nil
}

func errorReused() error {
	lease, err := pg.Acquire(ctx, 1) // want "leaks"
	if err != nil {
		return err
	}
	if err = work(); err != nil {
		return err
	}
	return lease.Release()
}

func errorShadowed() error {
	lease, err := pg.Acquire(ctx, 1) // want "leaks"
	if err != nil {
		return err
	}
	if err := lease.Context().Err(); err != nil {
		return err
	}
	return lease.Release()
}

func afterAHiddenCheck() {
	lease, err := pg.Acquire(ctx, 1) // want "leaks"
	if failed(err) {
		return
	}
	log.Print(lease.Token())
}

func afterBusy() {
	lease, err := node.TryAcquire(ctx, 1) // want "leaks"
	if errors.Is(err, treesem.ErrBusy) {
		return
	}
	<-lease.Context().Done()
}

func commitOnOnePath() error {
	turn := box.RequestPut() // want "leaks"
	<-turn.Ready()
	if err := work(); err != nil {
		return err
	}
	return turn.Commit()
}

func nextRound() {
	for {
		t := mu.RequestLock() // want "can overwrite it"
		select {
		case <-t.Ready():
			t.Release()
		case <-quit:
		}
	}
}

func replaced() {
	t := mu.RequestRLock() // want "can overwrite it"
	t = mu.RequestLock()
	t.Release()
}

func flagged() {
	granted := false
	t := mu.RequestLock() // want "leaks"
	select {
	case <-t.Ready():
		granted = true
	case <-quit:
	}
	if granted {
		t.Release()
	}
}

func conditionChanged(n int) {
	var t *rwlock.Ticket
	if n > 0 {
		t = mu.RequestLock() // want "leaks"
	}
	n--
	if n > 0 {
		t.Release()
	}
}

func askedTwice() {
	if ctx.Err() != nil {
		return
	}
	t := mu.RequestLock() // want "leaks"
	if ctx.Err() == nil {
		t.Release()
	}
}

func notSent(out chan<- *rwlock.Ticket) {
	t := mu.RequestLock() // want "leaks"
	select {
	case out <- t:
	case <-quit:
	}
}

func nobodyToTakeIt(takers []func(*rwlock.Ticket)) {
	t := mu.RequestLock() // want "leaks"
	for _, take := range takers {
		take(t)
	}
}

func namedButNotReturned() (t *rwlock.Ticket, err error) {
	t = mu.RequestLock() // want "leaks"
	if err := work(); err != nil {
		return nil, err
	}
	return
}

func inALiteral[T any](mode int) func() {
	return func() {
		t := mu.RequestLock() // want "leaks"
		switch mode {
		case 1, 2:
			t.Release()
		}
	}
}

func directives() {
	mu.RequestLock() //braidvet:ignore held for good
	mu.RequestLock() // want "discarded"
	//braidvet:ignore held for good
	mu.RequestLock()
	//braidvet:ignore
	mu.RequestLock() // want "discarded"
}

func issuerClosedTooLate() {
	defer pg.Close()
	for work() == nil {
		lease, _ := pg.Acquire(ctx, 1) // want "can overwrite it"
		log.Print(lease.Token())
	}
}
