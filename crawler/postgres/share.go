package postgres

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
)

// plenty is so many free hosts that nobody needs to hold back.
const plenty = 1000

// A fleet is how the hosts that have work are spread over the workers.
type fleet struct {
	workers      int
	free, leased int
	mine         []int64
	withRoom     []int // the hosts of each other worker that would take more
}

// A querier is a connection, a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// survey returns the fleet, or its zero value if no other worker has room. One
// that has missed a few heartbeats is owed nothing, and is left out.
func (w *session) survey(ctx context.Context, db querier) (f fleet, err error) {
	rows, _ := db.Query(ctx, `
		WITH alive AS (SELECT id, has_room FROM workers WHERE id = $1 OR seen > clock_timestamp() - $2::interval)
		SELECT has_room, id = $1, n, CASE WHEN id = $1 THEN hosts END,
			(SELECT count(*) FROM (SELECT FROM leases WHERE busy AND worker IS NULL ORDER BY not_before LIMIT $3) free)
		FROM alive, LATERAL (SELECT count(*) AS n, array_agg(host) AS hosts FROM leases WHERE worker = alive.id AND busy) held
		WHERE EXISTS (SELECT FROM alive WHERE has_room AND id <> $1)`, w.id, w.store.leaseTTL/4, plenty)
	var (
		hasRoom, me bool
		held        int
		hosts       []int64
	)
	_, err = pgx.ForEachRow(rows, []any{&hasRoom, &me, &held, &hosts, &f.free}, func() error {
		f.workers++
		f.leased += held
		if me {
			f.mine = hosts
		} else if hasRoom {
			f.withRoom = append(f.withRoom, held)
		}
		return nil
	})
	return f, err
}

// share returns how many hosts one worker should have at most. There is no
// limit unless another is short of hosts.
func (f fleet) share() int {
	if len(f.withRoom) == 0 || f.free >= plenty {
		return math.MaxInt
	}
	hosts, fewest := f.free+f.leased, slices.Min(f.withRoom)
	if fewest == 0 && hosts >= f.workers {
		return hosts / f.workers // rounding up could leave it none
	}
	if even := (hosts + f.workers - 1) / f.workers; fewest < even {
		return even
	}
	return math.MaxInt
}
