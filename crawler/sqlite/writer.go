package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/rwlock"
)

const urlCacheSize = 4 << 20

// With a write-ahead log, synchronous=NORMAL loses nothing when the process
// dies. A power cut may undo the last commits, which are then crawled again.
const writerSettings = `
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 67108864;
PRAGMA cache_size = -8192;
`

// A writer is a session's one connection that writes. Its methods other than
// write, mergeIndex and close must be called from within write.
type writer struct {
	mu    sync.Locker
	sql   *statements
	log   *logKeeper
	known cache.Cache[string, place]

	// What the transaction has yet to write.
	counts store.Counts
	queued map[string]int // by host
	index  indexing.Buffer
}

// A place is what most links need of their target. The stored depth is at most
// this one, unless that is NoDepth.
type place struct {
	id    int64
	depth int
}

// newConnectionLock returns a lock to hold during statements. SQLite may sleep in
// one, and under testing/synctest no time passes while anybody waits for a sync.Mutex.
func newConnectionLock() sync.Locker { return new(rwlock.Fair).Locker() }

func newWriter(connect func() (*statements, error)) (*writer, error) {
	sql, err := connect()
	if err != nil {
		return nil, err
	}
	if err = checkConnection(sql); err == nil {
		err = sql.conn.Exec(writerSettings)
	}
	if err != nil {
		return nil, errors.Join(err, sql.disconnect())
	}
	return &writer{
		mu: newConnectionLock(), sql: sql, log: keepLog(sql.conn, connect),
		known:  cache.Cache[string, place]{Size: urlCacheSize},
		counts: store.Counts{Outcomes: map[store.Outcome]int{}}, queued: map[string]int{}, index: indexing.Buffer{Write: indexRows{sql}.add},
	}, nil
}

// write runs f as one transaction.
func (w *writer) write(ctx context.Context, f func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.sql.transact(ctx, `BEGIN IMMEDIATE`, func() error {
		if err := f(); err != nil {
			return err
		}
		return w.flush()
	})
	if err != nil {
		w.known.Clear() // it may hold rows that were rolled back
	}
	w.counts = store.Counts{Outcomes: map[store.Outcome]int{}}
	clear(w.queued)
	w.index.Discard()
	w.log.trim(ctx)
	return err
}

func (w *writer) flush() error {
	for host, change := range w.queued {
		if change == 0 {
			continue
		}
		err := w.sql.exec(`INSERT INTO hosts (name, queued) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET queued = queued + ?2`, host, change)
		if err != nil {
			return err
		}
	}
	counters := map[string]int{queuedCounter: w.counts.Queued, staleCounter: w.counts.Stale}
	for outcome, change := range w.counts.Outcomes {
		counters[string(outcome)] = change
	}
	for name, change := range counters {
		if change == 0 {
			continue
		}
		if err := w.sql.exec(`INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET n = n + ?2`, name, change); err != nil {
			return err
		}
	}
	return w.index.Flush()
}

// mergeIndex takes steps of merging, each in a transaction, while any is due. A
// failure loses nothing, and whatever caused it will stop the next commit too.
func (w *writer) mergeIndex(ctx context.Context, step func(context.Context, index.Transaction) (bool, error)) {
	_ = indexing.Repeat(func() (merged bool, err error) {
		err = w.write(ctx, func() (err error) {
			merged, err = step(ctx, indexRows{w.sql})
			return err
		})
		return merged, err
	})
}

func (w *writer) close() error {
	w.log.wait()
	return w.sql.disconnect()
}

func (w *writer) pause(pauses map[string]time.Duration) error {
	for host, pause := range pauses {
		resume := time.Now().Add(pause).UnixMilli() + 1 // rounding up
		if err := w.sql.exec(`UPDATE hosts SET resume = max(resume, ?) WHERE name = ?`, resume, host); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) commit(batch store.Batch) error {
	if len(batch.Settings) > 0 {
		if err := w.sql.exec(`UPDATE crawl SET serial = serial + 1, settings = ?1 WHERE settings != ?1`, batch.Settings); err != nil {
			return err
		}
	}
	// The segment takes about as long as the rest, and needs nothing of it.
	var segment index.NewSegment
	var building sync.WaitGroup
	if changes := indexing.Changes(batch.Results); len(changes) > 0 {
		building.Go(func() { segment = index.Build(changes) })
	}
	err := graph.Commit(w, batch)
	building.Wait()
	if err == nil && len(segment.Blocks) > 0 {
		err = w.index.Write(segment)
	}
	if err != nil {
		return err
	}
	return w.pause(batch.Pauses)
}

// changeNodes edits the nodes that meet an SQL condition, a few at a time, and calls
// changed with each that it has saved.
func (w *writer) changeNodes(condition string, edit func(*graph.Node), changed func(*graph.Node) error) error {
	const chunk = 1024
	for after := int64(0); ; {
		var nodes []graph.Node
		err := w.sql.each(`SELECT `+nodeColumns+` FROM urls WHERE id > ? AND `+condition+` ORDER BY id LIMIT ?`,
			func(row *sqlite3.Stmt) { nodes = append(nodes, scanNode(row)) }, after, chunk)
		if err != nil || len(nodes) == 0 {
			return err
		}
		for _, old := range nodes {
			n := old
			if edit(&n); n != old {
				if err := w.Save(old, &n); err != nil {
					return err
				}
				if err := changed(&n); err != nil {
					return err
				}
			}
			after = n.ID
		}
	}
}

func (w *writer) review(below store.Detail, wanted func(store.Task) bool) error {
	return w.changeNodes(fmt.Sprintf(`detail < %d AND depth >= 0 AND NOT queued`, below),
		func(n *graph.Node) { n.Queued = n.NeedsReview(below) && wanted(n.Task) },
		func(*graph.Node) error { return nil })
}

func (w *writer) exclude(excluded func(url string, sitemap bool) bool) error {
	return w.changeNodes(`outcome != ''`,
		func(n *graph.Node) { n.Excluded = excluded(n.URL, n.Sitemap) },
		func(n *graph.Node) error {
			if !n.Excluded {
				return w.indexStored(n.URL)
			}
			w.index.Put(n.ID, nil)
			return nil
		})
}

func (w *writer) startRefresh() error {
	if _, refreshing, err := readCounts(w.sql); err != nil || refreshing {
		return err
	}
	if err := w.sql.exec(`REPLACE INTO counters VALUES (?, 1)`, refreshingCounter); err != nil {
		return err
	}
	const resting = `outcome != '' AND NOT queued AND NOT excluded`
	err := w.sql.each(`SELECT host, count(*) FROM urls WHERE `+resting+` GROUP BY host`,
		func(row *sqlite3.Stmt) {
			w.queued[row.ColumnText(0)] += row.ColumnInt(1)
			w.counts.Queued += row.ColumnInt(1)
		})
	if err != nil {
		return err
	}
	return w.sql.exec(`UPDATE urls SET queued = 1 WHERE ` + resting)
}

func (w *writer) endRefresh() error {
	return w.sql.exec(`DELETE FROM counters WHERE name = ?`, refreshingCounter)
}
