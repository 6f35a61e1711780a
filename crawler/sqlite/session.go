package sqlite

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/store"
)

// A session is the one crawl that a file has. Nobody competes for its hosts, so
// leases live in memory and a crash leaves nothing to clean up.
//
// Claims read on a connection of their own, and so do not wait for a commit.
type session struct {
	store  *Store
	unlock func() error
	writer *writer

	// A Claim holds mu from before its snapshot, and a Commit takes it to forget
	// its tasks only after its transaction. So a URL that a Claim sees as queued,
	// and that is not in leases, has no result on its way.
	mu     sync.Locker
	reader *statements
	leases map[string]map[int64]bool // for each leased host, the URLs handed out
	seen   setupMark                 // what Claims have returned
	quota  graph.Quota
}

// Join implements [store.Store]. It fails with [store.ErrBusy] while any
// process has another session on the file.
func (s *Store) Join(ctx context.Context) (store.Session, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.upgrade(ctx); err != nil { // which OpenExisting may have been denied
		return nil, s.wrap(err)
	}
	unlock, err := lockCrawl(ctx, s.path)
	if err != nil {
		return nil, s.wrap(err)
	}
	w, err := newWriter(s.connect)
	if errors.Is(err, sqlite3.BUSY) { // another crawl set out to create the file at the same moment
		err = store.ErrBusy
	}
	if err != nil {
		return nil, s.wrap(errors.Join(err, unlock()))
	}
	var reader *reader
	if err = w.write(ctx, w.startRun); err == nil {
		reader, err = s.connectReader()
	}
	if err != nil {
		return nil, s.wrap(errors.Join(err, w.close(), unlock()))
	}
	return &session{mu: newConnectionLock(), store: s, unlock: unlock, writer: w, reader: reader.sql, leases: map[string]map[int64]bool{}}, nil
}

func (s *session) Claim(ctx context.Context, demand store.Demand) (store.Supply, error) {
	pauses := maps.Clone(demand.Release)
	maps.DeleteFunc(pauses, func(_ string, pause time.Duration) bool { return pause <= 0 })
	if len(pauses) > 0 {
		if err := s.write(ctx, func(w *writer) error { return w.pause(pauses) }); err != nil {
			return store.Supply{}, err
		}
	}
	supply, refreshing, err := s.claim(ctx, demand)
	if err == nil && supply.Done && refreshing {
		err = s.writer.write(ctx, s.writer.endRefresh)
	}
	return supply, s.store.wrap(err)
}

func (s *session) claim(ctx context.Context, demand store.Demand) (supply store.Supply, refreshing bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for host := range demand.Release {
		delete(s.leases, host)
	}
	var setup store.Setup
	var seen setupMark
	err = s.reader.transact(ctx, `BEGIN`, func() (err error) {
		if supply.Counts, refreshing, err = readCounts(s.reader); err != nil {
			return err
		}
		if supply.Hosts, err = s.freeHosts(demand.Hosts); err != nil {
			return err
		}
		if supply.Tasks, err = s.freeTasks(demand, supply.Hosts); err != nil {
			return err
		}
		setup, seen, err = readSetup(s.reader, s.seen)
		return err
	})
	if err != nil {
		return store.Supply{}, false, err
	}
	supply.Seeds, supply.Settings, s.seen = setup.Seeds, setup.Settings, seen
	s.quota.Fill(&supply, demand)
	for _, host := range supply.Hosts {
		s.leases[host.Name] = map[int64]bool{}
	}
	for _, task := range supply.Tasks {
		s.leases[store.HostOf(task.URL)][task.ID] = true
	}
	return supply, refreshing, nil
}

// freeHosts returns up to n hosts that have work and are not leased, those that
// have rested longest first.
func (s *session) freeHosts(n int) ([]store.Host, error) {
	var hosts []store.Host
	err := s.reader.while(`SELECT name, resume FROM hosts WHERE queued > 0 ORDER BY resume`, func(row *sqlite3.Stmt) bool {
		if name := row.ColumnText(0); len(hosts) < n && s.leases[name] == nil {
			pause := max(0, time.Until(time.UnixMilli(row.ColumnInt64(1))))
			hosts = append(hosts, store.Host{Name: name, Pause: pause, Spent: map[string]int{}})
		}
		return len(hosts) < n
	})
	for _, host := range hosts {
		err = errors.Join(err, s.reader.each(`SELECT name, spent FROM budgets WHERE host = ?`,
			func(row *sqlite3.Stmt) { host.Spent[row.ColumnText(0)] = row.ColumnInt(1) }, host.Name))
	}
	return hosts, err
}

// freeTasks returns the URLs that demand asks for, among those not handed out.
func (s *session) freeTasks(demand store.Demand, newHosts []store.Host) ([]store.Task, error) {
	wanted := make(map[string]int, len(demand.More)+len(newHosts))
	for host, n := range demand.More {
		if s.leases[host] != nil && n > 0 {
			wanted[host] = n
		}
	}
	for _, host := range newHosts {
		wanted[host.Name] = demand.PerHost
	}
	var tasks []store.Task
	for host, n := range wanted {
		out, limit := s.leases[host], len(tasks)+n
		ordinary := false // some queued URL is not only for a check
		err := s.reader.while(`SELECT `+nodeColumns+` FROM urls WHERE queued AND host = ? ORDER BY depth, id`, func(row *sqlite3.Stmt) bool {
			if row.ColumnInt(depthColumn) < store.CheckOnlyDepth {
				ordinary = true
			} else if ordinary {
				return false
			}
			if len(tasks) < limit && !out[row.ColumnInt64(0)] {
				tasks = append(tasks, scanNode(row).Task)
			}
			return len(tasks) < limit
		}, host)
		if err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func (s *session) Holds(string) bool { return true }

func (s *session) Changed() <-chan struct{} { return nil }

func (s *session) Commit(ctx context.Context, batch store.Batch) ([]int, error) {
	if err := s.write(ctx, func(w *writer) error { return w.commit(batch) }); err != nil {
		return nil, err
	}
	s.mu.Lock()
	for i := range batch.Results {
		task := &batch.Results[i].Task
		delete(s.leases[store.HostOf(task.URL)], task.ID)
	}
	s.mu.Unlock()
	if len(indexing.Changes(batch.Results)) > 0 {
		s.writer.mergeIndex(ctx, s.store.index.Merge)
	}
	return nil, nil
}

func (s *session) Review(ctx context.Context, below store.Detail, wanted func(store.Task) bool) error {
	return s.write(ctx, func(w *writer) error { return w.review(below, wanted) })
}

func (s *session) Refresh(ctx context.Context) error {
	return s.write(ctx, (*writer).startRefresh)
}

func (s *session) Exclude(ctx context.Context, excluded func(string, bool) bool) error {
	return s.write(ctx, func(w *writer) error { return w.exclude(excluded) })
}

// write runs f as one transaction, which is also a sign of life.
func (s *session) write(ctx context.Context, f func(*writer) error) error {
	return s.store.wrap(s.writer.write(ctx, func() error {
		if err := f(s.writer); err != nil {
			return err
		}
		return s.writer.sql.exec(`UPDATE run SET active = ?`, time.Now().UnixMilli())
	}))
}

func (s *session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader == nil {
		return nil
	}
	err := errors.Join(s.reader.disconnect(), s.writer.close(), s.unlock())
	s.reader = nil
	return s.store.wrap(err)
}
