package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/internal/lease"
)

// pollInterval is how soon a worker learns what the others have done. Polling
// costs a fleet less than a notification of every commit to every worker.
const pollInterval = 100 * time.Millisecond

// A term is a stretch of time in which a worker's row is sure not to have
// expired. Its key is the worker's ID.
type term = *lease.Lease[int64]

// A keeper keeps a worker's leases alive and its share of the hosts fair.
type keeper struct {
	*session
	terms   *lease.Keeper[int64]
	hadRoom bool // as of the latest heartbeat; used only in probes
}

func newKeeper(w *session) *keeper {
	k, ttl := &keeper{session: w}, w.store.leaseTTL
	k.terms = lease.NewKeeper(lease.Config[int64]{TTL: ttl, Interval: ttl / 10,
		Renew: func(ctx context.Context, ids []int64) ([]int64, error) {
			return ids, w.pool.probe(ctx, k.heartbeat)
		}})
	return k
}

// run keeps trying whatever goes wrong: the leases lapse by themselves, and a
// lasting failure also stops the next claim. It ends the term when it returns.
func (k *keeper) run(ctx context.Context) {
	defer k.terms.Stop(context.Canceled)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		_ = k.pool.probe(ctx, k.tend)
		signal(k.changed)
	}
}

// tend begins a term if the last has ended, and gives up hosts past the worker's share.
func (k *keeper) tend(ctx context.Context, conn *pgx.Conn) error {
	if term := k.holdings.currentTerm(); term == nil || term.Err() != nil {
		sent := k.terms.Now()
		if err := k.heartbeat(ctx, conn); err != nil {
			return err
		}
		k.holdings.begin(k.terms.Hold(k.id, sent))
	} else if k.hasRoom.Load() != k.hadRoom {
		k.terms.RenewWithin(0)
	}
	f, err := k.survey(ctx, conn)
	if err == nil && f.free == 0 {
		k.holdings.shed(f.mine, f.share())
	}
	return err
}

func (k *keeper) heartbeat(ctx context.Context, conn *pgx.Conn) error {
	hasRoom := k.hasRoom.Load()
	_, err := conn.Exec(ctx, "SELECT keep_alive($1, $2, $3)", k.id, k.store.leaseTTL, hasRoom)
	if err == nil {
		k.hadRoom = hasRoom
	}
	return err
}
