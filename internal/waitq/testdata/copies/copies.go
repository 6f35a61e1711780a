// Package copies makes the mistake that go vet must report.
package copies

import (
	"github.com/braid/braid/rendezvous"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/cond"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
	"github.com/braid/braid/sync/slot"
)

func byValue(semaphore.Semaphore, rwlock.ReaderFirst, rwlock.WriterFirst, rwlock.Fair, borrow.Mutex, slot.Slot[int], rendezvous.Barrier,
	keyed.Lock[int], keyed.Semaphore[int], cond.Cond) {
}
