package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/store"
)

// taskColumns, selected from urls u and taskVersion, are what scanTask reads.
const (
	taskColumns = `u.id, u.url, u.depth, u.trail, u.outcome, u.detail, u.sitemap, u.inspected,
		coalesce(p.etag, ''), coalesce(p.last_modified, ''), coalesce(p.checksum, 0)`
	taskVersion = `LEFT JOIN LATERAL (
		SELECT etag, last_modified, checksum FROM pages WHERE id = u.id AND u.outcome <> '' LIMIT 1) p ON true`
)

func scanTask(row pgx.CollectableRow) (t store.Task, err error) {
	err = row.Scan(&t.ID, &t.URL, &t.Depth, &t.Trail, &t.Outcome, &t.Detail, &t.Sitemap, &t.Inspected,
		&t.Version.ETag, &t.Version.LastModified, &t.Version.Checksum)
	return t, err
}

// A claim is one attempt to satisfy a demand.
type claim struct {
	request
	supply     store.Supply
	taken      []int64          // the hosts newly leased
	leased     map[string]int64 // the same, by name
	seen       setupMark
	refreshing bool
}

func (w *session) Claim(ctx context.Context, demand store.Demand) (store.Supply, error) {
	r := w.holdings.prepare(demand)
	// Pages that were charged for in vain must be left again before their hosts are.
	if len(r.released) > 0 && demand.MaxPages > 0 {
		if _, _, err := w.reserve(ctx, demand); err != nil {
			return store.Supply{}, err
		}
	}
	var c claim
	err := w.untilAnswered(ctx, func(ctx context.Context) error {
		c = claim{request: r, leased: make(map[string]int64), seen: w.seen}
		if err := w.lease(ctx, &c); err != nil {
			return err
		}
		return w.fill(ctx, &c, demand.PerHost)
	})
	if err != nil {
		return store.Supply{}, err
	}
	c.supply.Done, c.supply.JoinedRun = c.supply.Counts.Queued == 0, w.joinedRun
	if c.supply.Done && c.refreshing {
		if err := w.exec(ctx, "UPDATE crawl SET refreshing = false WHERE queued = 0"); err != nil {
			return store.Supply{}, err
		}
	}
	w.holdings.receive(r, c.leased, c.supply.Tasks)
	w.seen = c.seen
	if demand.PerHost > 0 { // otherwise the worker is only looking
		w.hasRoom.Store(len(c.leased) < demand.Hosts)
	}
	if demand.MaxPages > 0 {
		c.supply.Left, c.supply.Allowed, err = w.reserve(ctx, demand)
	}
	return c.supply, err
}

// lease gives hosts back and takes others, up to the worker's share. It frees
// every host that the worker does not know it has, which undoes an attempt whose
// answer was lost.
func (w *session) lease(ctx context.Context, c *claim) error {
	if len(c.released) == 0 && c.hosts == 0 {
		return nil
	}
	f, err := w.survey(ctx, w.pool)
	if err != nil {
		return err
	}
	staying := slices.DeleteFunc(f.mine, func(host int64) bool { return slices.Contains(c.released, host) })
	room := max(0, min(c.hosts, f.share()-len(staying)))

	var batch pgx.Batch
	batch.Queue("SELECT free_hosts($1, $2, $3, $4)", w.id, c.kept, c.released, c.pauses)
	batch.Queue("SELECT lease_hosts($1, $2, $3)", w.id, room, c.kept).QueryRow(func(row pgx.Row) error {
		return row.Scan(&c.taken)
	})
	return w.pool.SendBatch(ctx, &batch).Close()
}

// fill reads the supply. It holds no lock, however large the answer. Seeds come
// after tasks, so that no task arrives before the seed that put it in scope.
func (w *session) fill(ctx context.Context, c *claim, perHost int) error {
	var batch pgx.Batch
	if len(c.taken) > 0 {
		batch.Queue(`
			SELECT id, (SELECT name FROM hosts WHERE id = h.id),
				(SELECT greatest(not_before - clock_timestamp(), '0') FROM leases WHERE host = h.id),
				(SELECT coalesce(json_object_agg(convert_from(name, 'UTF8'), spent), '{}') FROM budgets WHERE host = h.id)
			FROM unnest($1::bigint[]) h (id)`, c.taken).Query(c.readHosts)
	}
	if hosts := slices.Concat(c.more, c.taken); len(hosts) > 0 {
		batch.Queue(`
			SELECT `+taskColumns+` FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY h (id, wanted, n),
			LATERAL (
				SELECT id, depth FROM queue WHERE host = h.id AND id NOT IN (SELECT unnest($3::bigint[]))
				ORDER BY depth, id LIMIT h.wanted) q,
			LATERAL (SELECT * FROM urls WHERE id = q.id LIMIT 1) u `+taskVersion+`
			WHERE q.depth < $4 OR (SELECT depth FROM queue WHERE host = h.id ORDER BY depth LIMIT 1) >= $4
			ORDER BY h.n, q.depth, q.id`,
			hosts, slices.Concat(c.wanted, slices.Repeat([]int{perHost}, len(c.taken))), c.out, store.CheckOnlyDepth,
		).Query(func(rows pgx.Rows) (err error) {
			c.supply.Tasks, err = pgx.CollectRows(rows, scanTask)
			return err
		})
	}
	batch.Queue("SELECT " + countsColumns + ", refreshing FROM crawl").QueryRow(func(row pgx.Row) error {
		return row.Scan(&c.supply.Counts.Outcomes, &c.supply.Counts.Queued, &c.supply.Counts.Stale, &c.refreshing)
	})
	var setup store.Setup
	queueSetup(&batch, &setup, &c.seen)
	err := w.pool.SendBatch(ctx, &batch).Close()
	c.supply.Seeds, c.supply.Settings = setup.Seeds, setup.Settings
	return err
}

func (c *claim) readHosts(rows pgx.Rows) (err error) {
	c.supply.Hosts, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (host store.Host, err error) {
		var id int64
		err = row.Scan(&id, &host.Name, &host.Pause, &host.Spent)
		c.leased[host.Name] = id
		return host, err
	})
	return err
}
