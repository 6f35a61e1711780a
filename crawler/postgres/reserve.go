package postgres

import (
	"context"
	"time"

	"github.com/braid/braid/crawler/store"
)

// Far from the limit on pages, a worker reserves so many at a time, and asks
// again when it has used half of them or kept them for so long. Near the limit
// it asks at every claim, which passes what it has not used to the others.
const (
	fullReservation = 4096
	reservationLife = time.Second
)

// A reservation is the database's latest answer about the limit on pages.
type reservation struct {
	left, allowed int
	requested     int // the worker's count when it asked
	made          time.Time
	term          term // it is void after this
}

// reserve returns [store.Supply.Left] and [store.Supply.Allowed].
func (w *session) reserve(ctx context.Context, demand store.Demand) (left, allowed int, err error) {
	r := &w.reservation
	used := demand.Requested - r.requested
	if r.allowed == fullReservation && used < r.allowed/2 && time.Since(r.made) < reservationLife && r.term.Err() == nil {
		return r.left - used, r.allowed - used, nil
	}
	err = w.untilAnswered(ctx, func(ctx context.Context) error {
		*r = reservation{requested: demand.Requested, made: time.Now(), term: w.holdings.currentTerm()}
		wanted := 0
		if w.holdings.hasWork() {
			wanted = fullReservation
		}
		return w.pool.QueryRow(ctx, "SELECT * FROM reserve($1, $2, $3, $4)", w.id, demand.MaxPages, demand.Requested, wanted).
			Scan(&r.left, &r.allowed)
	})
	return r.left, r.allowed, err
}
