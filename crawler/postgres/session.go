package postgres

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
)

// A session is one worker. Each claim and commit is sent whole and commits by
// itself, so no other worker waits for this one's network or CPU.
type session struct {
	store     *Store
	pool      *workerPool
	id        int64
	joinedRun bool // as in store.Supply
	holdings  *holdings
	changed   chan struct{}
	hasRoom   atomic.Bool   // the latest claim got fewer hosts than it asked for
	down      atomic.Bool   // the latest attempt did not reach the database
	indexed   chan struct{} // there is a new segment to merge

	seen        setupMark   // used by Claim alone
	reservation reservation // likewise
	commits     int64       // used by Commit alone

	ending atomic.Pointer[store.Run] // as from End

	open       context.Context // ends at Close
	stop       context.CancelFunc
	background sync.WaitGroup
	closing    func() error
}

// Join implements [store.Store]. The session uses up to four connections, and more
// for calls to the Store's readers, which wait out an outage as long as it is open.
func (s *Store) Join(ctx context.Context) (store.Session, error) {
	pool, err := newWorkerPool(s.pool.Config(), s.leaseTTL/3)
	if err != nil {
		return nil, s.explain(err)
	}
	w := &session{
		store: s, pool: pool, holdings: newHoldings(),
		changed: make(chan struct{}, 1), indexed: make(chan struct{}, 1),
	}
	w.hasRoom.Store(true)
	w.ending.Store(&store.Run{State: store.Interrupted})
	w.closing = sync.OnceValue(w.close)
	k := newKeeper(w)
	err = w.untilAnswered(ctx, func(ctx context.Context) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		return pool.probe(ctx, func(ctx context.Context, conn *pgx.Conn) error {
			if w.id == 0 {
				if err := conn.QueryRow(ctx, "SELECT nextval('worker_ids')").Scan(&w.id); err != nil {
					return err
				}
			}
			if err := k.startRun(ctx, conn); err != nil {
				return err
			}
			return k.tend(ctx, conn)
		})
	})
	if err != nil {
		k.terms.Stop(err)
		pool.Close()
		return nil, err
	}
	w.open, w.stop = context.WithCancel(context.Background())
	w.background.Go(func() { k.run(w.open) })
	w.background.Go(func() { w.keepIndexCompact(w.open) })
	s.sessions.add(w)
	s.pool.Reset() // reads go through the session now
	return w, nil
}

// untilAnswered repeats statements through an outage, for up to workerPatience.
func (w *session) untilAnswered(ctx context.Context, statements func(context.Context) error) error {
	return w.store.explain(pgdb.Retry(ctx, workerPatience, func() error {
		err := w.pool.attempt(ctx, statements)
		down := pgdb.IsTransient(err) && ctx.Err() == nil
		if wasDown := w.down.Swap(down); down && !wasDown && w.store.OnOutage != nil {
			w.store.OnOutage(w.store.explain(err))
		}
		return err
	}))
}

func (w *session) exec(ctx context.Context, statement string, args ...any) error {
	return w.untilAnswered(ctx, func(ctx context.Context) error {
		_, err := w.pool.Exec(ctx, statement, args...)
		return err
	})
}

func (w *session) Holds(host string) bool { return w.holdings.holds(host) }

func (w *session) Changed() <-chan struct{} { return w.changed }

func (w *session) Refresh(ctx context.Context) error { return w.exec(ctx, "SELECT refresh()") }

func (w *session) Review(ctx context.Context, below store.Detail, wanted func(store.Task) bool) error {
	const chunk = 5000
	for after := int64(0); ; {
		var tasks []store.Task
		err := w.untilAnswered(ctx, func(ctx context.Context) (err error) {
			rows, _ := w.pool.Query(ctx, `
				SELECT `+taskColumns+` FROM (
					SELECT * FROM urls u WHERE id > $1 AND detail < $2 AND depth >= 0 AND NOT excluded
						AND (SELECT id FROM queue WHERE id = u.id) IS NULL
					ORDER BY id LIMIT $3
				) u `+taskVersion+` ORDER BY u.id`, after, below, chunk)
			tasks, err = pgx.CollectRows(rows, scanTask)
			return err
		})
		if err != nil {
			return err
		}
		var ids []int64
		for _, task := range tasks {
			if after = task.ID; wanted(task) {
				ids = append(ids, task.ID)
			}
		}
		if len(ids) > 0 {
			err = w.exec(ctx, "SELECT requeue($1, $2)", ids, below)
		}
		if err != nil || len(tasks) < chunk {
			return err
		}
	}
}

func (w *session) Close() error { return w.closing() }

func (w *session) close() error {
	defer w.pool.Close()
	w.store.sessions.remove(w)
	w.stop()
	w.background.Wait()
	// In an outage the leases lapse by themselves, so that is no reason to wait or fail.
	ctx, cancel := context.WithTimeout(context.Background(), w.store.leaseTTL/2)
	defer cancel()
	err := pgdb.Retry(ctx, pollInterval, func() error {
		ending := w.ending.Load()
		_, err := w.pool.Exec(ctx, "SELECT leave($1, $2, $3)", w.id, ending.State, ending.Cause)
		return err
	})
	if pgdb.IsTransient(err) {
		return nil
	}
	return w.store.explain(err)
}

// A sessionSet holds the open sessions of a Store.
type sessionSet struct {
	mu   sync.Mutex
	open []*session
}

func (s *sessionSet) add(w *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, w)
}

func (s *sessionSet) remove(w *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(other *session) bool { return other == w })
}

// any returns nil if there is none.
func (s *sessionSet) any() *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) == 0 {
		return nil
	}
	return s.open[0]
}

// signal wakes the receiver of c, unless that is due to wake already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
