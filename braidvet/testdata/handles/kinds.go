package handles

import (
	"context"

	"cases/wrappers"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/rendezvous"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/cond"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/pgsem"
	"github.com/braid/braid/sync/semaphore"
	"github.com/braid/braid/sync/slot"
	"github.com/braid/braid/sync/treesem"
)

var (
	ctx  context.Context
	mu   rwlock.Fair
	sem  *semaphore.Semaphore
	own  borrow.Mutex
	box  *slot.Slot[int]
	pg   *pgsem.Semaphore
	node *treesem.Node
	quit chan struct{}
)

func work() error { return nil }

func everyKind(r *rwlock.ReaderFirst, w *rwlock.WriterFirst, k *keyed.Lock[string], ks *keyed.Semaphore[int], c *cond.Cond,
	p *rendezvous.Party[int, int], b *rendezvous.Barrier, in *pipeline.Inbox[int, int], receipt pipeline.Receipt,
) {
	mu.RequestLock()           // want "the Ticket from RequestLock is discarded; keep it and call Release"
	r.RequestRLock()           // want "Ticket"
	w.RequestLock()            // want "Ticket"
	sem.Request(1)             // want "Ticket"
	own.RequestLock()          // want "Ticket"
	own.RequestBorrow()        // want "LoanTicket"
	own.Borrow(ctx)            // want "Loan .* call Return"
	box.RequestPut()           // want "Turn"
	box.RequestTake()          // want "Turn"
	k.RequestLock("a")         // want "Ticket"
	k.RequestRLock("a")        // want "Ticket"
	k.RequestLockAll("a", "b") // want "Ticket"
	ks.Request(1, 1)           // want "Ticket"
	c.RequestWait()            // want "Ticket"
	p.Offer(1)                 // want "Offer .* call Settle"
	b.Arrive()                 // want "Arrival"
	in.Offer(ctx, 1)           // want "Pending .* call Settle"
	pg.Acquire(ctx, 1)         // want "Lease"
	pg.TryAcquire(ctx, 1)      // want "Lease"
	node.Acquire(ctx, 1)       // want "Lease"
	node.TryAcquire(ctx, 1)    // want "Lease"
	receipt.Clone()            // want "Receipt"
	pipeline.Join(receipt)     // want "Receipt"
}

func everyEnd(c *cond.Cond, b *rendezvous.Barrier, in *pipeline.Inbox[int, int]) (int, error) {
	turn := box.RequestPut()
	<-turn.Ready()
	_ = turn.Commit()

	wake := c.RequestWait()
	select {
	case <-wake.Ready():
		wake.Commit()
	case <-quit:
		wake.Release()
	}

	lent := own.RequestBorrow()
	lent.Ticket.Release()

	if err := b.Arrive().Settle(); err != nil {
		return 0, err
	}
	call := in.Offer(ctx, 1)
	select {
	case <-call.Done():
	case <-quit:
	}
	return call.Settle()
}

func receiptLeftToAFailedRun(r pipeline.Receipt, emit func(int, pipeline.Receipt) error) error {
	second := r.Clone()
	if err := emit(1, r); err != nil {
		return err
	}
	return emit(2, second)
}

func receiptNeverUsed(r pipeline.Receipt) {
	second := r.Clone() // want "discarded"
	second.Clone().Release()
}

type embedding struct{ rwlock.Fair }

func promoted(e *embedding) {
	e.RequestLock()                 // want "discarded"
	(*rwlock.Fair).RequestLock(&mu) // want "discarded"
}

type Ticket struct{}

func (*Ticket) Release()   {}
func RequestLock() *Ticket { return new(Ticket) }

func notBraids() { RequestLock() }

func wrapped(g *wrappers.Guard) error {
	g.Request()                // want "the Ticket from Request is discarded"
	wrappers.Borrow(ctx, &own) // want "discarded"
	t, err := g.Wait(ctx)      // want "leaks"
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	t.Release()
	return nil
}

func wrappedWithABool(g *wrappers.Guard) {
	t, ok := g.Try()
	if !ok {
		return
	}
	t.Release()
}

func notTheCallersToRelease(g *wrappers.Guard) {
	g.Pending()
	g.Keep()
	g.Spent()
	g.ForTest(nil)
	wrappers.Same(nil)
	wrappers.Unbox(nil)
}
