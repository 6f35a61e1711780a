package postgres

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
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

	// A worker that has missed a few beats is owed no hosts. Counting free hosts
	// stops where there are plenty for all.
	rows, _ := k.pool.Query(ctx, `
		SELECT id = $1, hungry, ARRAY(SELECT host FROM leases WHERE worker = w.id AND busy),
			(SELECT count(*) FROM (SELECT FROM leases WHERE busy AND worker IS NULL ORDER BY not_before LIMIT $3) free)
		FROM workers w WHERE id = $1 OR seen > clock_timestamp() - $2::interval`, k.id, ttl/4, plenty)
	var (
		f           fleet
		me, hungry  bool
		hosts, mine []int64
	)
	_, err := pgx.ForEachRow(rows, []any{&me, &hungry, &hosts, &f.free}, func() error {
		f.workers++
		f.leased += len(hosts)
		if me {
			mine = hosts
		} else if hungry {
			f.hungry = append(f.hungry, len(hosts))
		}
		return nil
	})
	if err == nil {
		k.holdings.limit(f.share(), mine, f.free == 0)
	}
	return err
}

const plenty = 1000

// A fleet is how the hosts that have work are spread over the workers.
type fleet struct {
	workers      int
	free, leased int
	hungry       []int // the hosts of each other worker that would take more
}

// share returns how many hosts one worker should have at most. There is no
// limit unless another is short of hosts.
func (f fleet) share() int {
	if len(f.hungry) == 0 || f.free >= plenty {
		return math.MaxInt
	}
	hosts, fewest := f.free+f.leased, slices.Min(f.hungry)
	if fewest == 0 && hosts >= f.workers {
		return hosts / f.workers // rounding up could leave it none
	}
	if even := (hosts + f.workers - 1) / f.workers; fewest < even {
		return even
	}
	return math.MaxInt
}
