package postgres

import (
	"context"
	"time"
)

// pollInterval is how soon a worker learns what the others have done. Polling
// costs a fleet less than a notification of every commit to every worker.
const pollInterval = 100 * time.Millisecond

// A keeper keeps a worker's leases alive and its share of the hosts fair.
type keeper struct {
	*session
	lastBeat  time.Time
	wasHungry bool // as of lastBeat
}

// run keeps trying whatever goes wrong: the leases lapse by themselves, and a
// lasting failure also stops the next claim.
func (k *keeper) run(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attempt, cancel := context.WithTimeout(ctx, k.store.leaseTTL/2)
		_ = k.tend(attempt)
		cancel()
		k.holdings.currentTerm() // ends if it is overdue
		signal(k.changed)
	}
}

func (k *keeper) tend(ctx context.Context) error {
	ttl := k.store.leaseTTL
	if sent, hungry := time.Now(), k.hungry.Load(); sent.Sub(k.lastBeat) >= ttl/10 || hungry != k.wasHungry {
		if _, err := k.pool.Exec(ctx, "SELECT heartbeat($1, $2, $3)", k.id, ttl, hungry); err != nil {
			return err
		}
		k.lastBeat, k.wasHungry = sent, hungry
		k.holdings.extend(sent.Add(ttl - ttl/10)) // a margin for clock rates, and for a request to set out
	}
	f, err := k.survey(ctx)
	if err == nil && f.free == 0 {
		k.holdings.shed(f.mine, f.share())
	}
	return err
}
