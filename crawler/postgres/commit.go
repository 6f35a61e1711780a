package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/store"
)

// The errors of the SQL function fence.
const (
	alreadyCommitted = "BR001"
	leaseEnded       = "BR002"
)

// Commit sends the results whose hosts the worker still has. If the database
// knows better it stores nothing, and the rest are sent again.
func (w *session) Commit(ctx context.Context, batch store.Batch) ([]int, error) {
	w.commits++
	for {
		accepted, refused := w.sift(batch.Results)
		err := w.untilAnswered(ctx, func(ctx context.Context) error { return w.send(ctx, batch, accepted) })
		refusal, _ := errors.AsType[*pgconn.PgError](err)
		switch {
		case err == nil, refusal != nil && refusal.Code == alreadyCommitted:
			w.holdings.finish(batch.Results)
			signal(w.indexed)
			return refused, nil
		case refusal != nil && refusal.Code == leaseEnded:
			var lost []int64
			if err := json.Unmarshal([]byte(refusal.Detail), &lost); err != nil {
				return nil, w.store.explain(err)
			}
			w.holdings.refuse(lost)
			signal(w.changed)
		default:
			return nil, err
		}
	}
}

// A result is a [store.Result] with the ID of its host in the database.
type result struct {
	*store.Result
	host int64
}

// sift accepts the results whose hosts the worker may still have, and returns the
// indexes of the others.
func (w *session) sift(results []store.Result) (accepted []result, refused []int) {
	for i := range results {
		if host, ok := w.holdings.writable(store.HostOf(results[i].Task.URL)); ok {
			accepted = append(accepted, result{Result: &results[i], host: host})
		} else {
			refused = append(refused, i)
		}
	}
	return accepted, refused
}

// send makes one transaction of a batch. The bulk goes first, as only the last
// statements take the lock that workers share.
func (w *session) send(ctx context.Context, batch store.Batch, results []result) error {
	removals, err := w.removals(ctx, batch.Forget)
	if err != nil {
		return err
	}
	hosts := make([]int64, len(results))
	for i, r := range results {
		hosts[i] = r.host
	}
	var tx pgx.Batch
	tx.Queue("SELECT fence($1, $2, $3)", w.id, w.commits, hosts)
	queuePages(&tx, results)
	queueBudgets(&tx, results)
	queueSegment(&tx, results)
	for _, url := range batch.Forget {
		tx.Queue("SELECT forget_seed($1, $2, $3)", url, removals[url].Summary, removals[url].Blocks)
	}
	queueNoted(&tx, "add_seeds", batch.Seeds, func(s store.Seed) (string, string) { return s.URL, s.From })
	queueNoted(&tx, "add_sitemaps", batch.Sitemaps, func(s store.Sitemap) (string, string) { return s.URL, s.Trail })
	queueNoted(&tx, "retry", batch.Retries, func(r store.Retry) (string, string) { return r.URL, r.Trail })
	if len(results) > 0 {
		o := mergeOffers(results, batch.Admit)
		tx.Queue("SELECT finish($1, $2, $3, $4, $5, $6)", w.id, graphResults(results), o.links, o.depths, o.trails, o.admitted)
	}
	if len(batch.Settings) > 0 {
		tx.Queue("UPDATE settings SET serial = serial + 1, data = $1 WHERE data IS DISTINCT FROM $1", batch.Settings)
	}
	for name, pause := range batch.Pauses {
		if host, ok := w.holdings.writable(name); ok {
			tx.Queue("UPDATE leases SET not_before = clock_timestamp() + $1 WHERE host = $2 AND worker = $3", pause, host, w.id)
		}
	}
	return w.pool.SendBatch(ctx, &tx).Close()
}

// removals returns, for each of urls that is known, a segment that takes it out of the
// index. One that is not there yet may be by the time of the commit.
func (w *session) removals(ctx context.Context, urls []string) (map[string]index.NewSegment, error) {
	if len(urls) == 0 {
		return nil, nil
	}
	rows, _ := w.pool.Query(ctx, "SELECT id, url FROM urls WHERE url = ANY ($1)", urls)
	segments := map[string]index.NewSegment{}
	var id int64
	var url string
	_, err := pgx.ForEachRow(rows, []any{&id, &url}, func() error {
		segments[url] = index.Build([]index.Change{{Page: id}})
		return nil
	})
	return segments, err
}

// queueSegment must follow fence and queuePages. The segment then gets a greater
// ID than any other that has one of its pages.
func queueSegment(tx *pgx.Batch, results []result) {
	var changes []index.Change
	for _, r := range results {
		changes = indexing.AppendChange(changes, r.Result)
	}
	if len(changes) > 0 {
		segment := index.Build(changes)
		tx.Queue(addSegment, segment.Summary, segment.Blocks)
	}
}

func queuePages(tx *pgx.Batch, results []result) {
	for _, r := range results {
		if r.Keep {
			continue
		}
		p := &r.Page
		links := p.Links
		if len(links) == 0 {
			links = nil
		}
		tx.Queue(`
			INSERT INTO pages VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)
			ON CONFLICT (id) DO UPDATE SET checksum = $2, fetched = $3, status = $4, listed = $5, outcome = $7, error = $8,
				content_type = $9, canonical = $10, etag = $11, last_modified = $12, title = $13, text = $14, links = $15,
				searchable = $16, outline = $17, refs = $18, anchors = $19, check_only = $20`,
			r.Task.ID, r.Version.Checksum, pgtype.Timestamptz{Time: p.Fetched.Truncate(time.Second), Valid: !p.Fetched.IsZero()},
			p.Status, !r.Unlisted, r.Task.URL, string(p.Outcome), p.Error, p.ContentType, p.Canonical,
			r.Version.ETag, r.Version.LastModified, p.Title, p.Text, links, r.Index != nil, p.Outline, []byte(p.References), []byte(p.Anchors),
			[]byte(r.CheckOnly))
	}
}

// queueNoted calls an SQL function with some URLs and a note on each.
func queueNoted[T any](tx *pgx.Batch, function string, items []T, fields func(T) (url, note string)) {
	if len(items) == 0 {
		return
	}
	urls, notes := make([]string, len(items)), make([]string, len(items))
	for i, item := range items {
		urls[i], notes[i] = fields(item)
	}
	tx.Queue("SELECT "+function+"($1, $2)", urls, notes)
}

func queueBudgets(tx *pgx.Batch, results []result) {
	var hosts []int64
	var names [][]byte
	for _, r := range results {
		if !r.Keep && r.Budget != "" {
			hosts, names = append(hosts, r.host), append(names, []byte(r.Budget))
		}
	}
	if len(hosts) > 0 {
		tx.Queue(`
			INSERT INTO budgets SELECT host, count(*), name FROM unnest($1::bigint[], $2::bytea[]) b (host, name) GROUP BY host, name
			ON CONFLICT (host, sha256(name)) DO UPDATE SET spent = budgets.spent + excluded.spent`, hosts, names)
	}
}
