package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sync/errgroup"
)

const (
	logPages    = 4000                  // of the write-ahead log, after which it should start again
	logStep     = 1000                  // pages, after which they are copied to the file in the background
	logPatience = time.Second           // for readers to let it
	logAttempt  = 10 * time.Millisecond // the wait before asking anew which readers are in the way
)

// A logKeeper bounds a writer's write-ahead log. The log can start again only at
// a moment when nobody reads from it. SQLite's automatic checkpoints do not wait
// for one, and while searches overlap it never comes. Readers are not held up:
// once the log is copied to the file, new ones read from the file alone.
//
// Most of that copying, and the waiting for the disk, is done in the background, so
// that little is left for the writer and for the end of the crawl.
type logKeeper struct {
	conn  *sqlite3.Conn
	every int // pages
	pages int // in the log
	stuck int // its pages when a reader last outlasted logPatience, or 0

	connect func() (*statements, error)
	copied  int            // pages that the log had when the latest background copy began
	copying errgroup.Group // one at a time
}

// keepLog replaces conn's automatic checkpoints. Call trim after each commit,
// and wait before conn is closed. connect opens another connection to the file.
func keepLog(conn *sqlite3.Conn, connect func() (*statements, error)) *logKeeper {
	k := &logKeeper{conn: conn, every: logPages, connect: connect}
	k.copying.SetLimit(1)
	conn.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages < k.pages { // it has started again
			k.stuck, k.copied = 0, 0
		}
		k.pages = pages
		return nil
	})
	return k
}

// trim has the log start again, if it is long. As with an automatic checkpoint,
// a failure loses nothing and is not reported. While a long read such as an
// export lasts, the attempts grow rarer, so that it hardly slows the crawl.
func (k *logKeeper) trim(ctx context.Context) {
	if k.pages < max(k.every, 2*k.stuck) {
		if k.pages >= k.copied+logStep && k.copying.TryGo(k.copy) {
			k.copied = k.pages
		}
		return
	}
	k.wait()
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	// A checkpoint waits for a lock that later readers may come to share for
	// ever, so several short waits succeed where a long one would not.
	_ = k.conn.BusyTimeout(logAttempt)
	defer k.conn.BusyTimeout(busyTimeout) //nolint:errcheck // it cannot fail on an open connection
	for k.stuck = k.pages; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_, _, err := k.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_RESTART)
		if err == nil {
			k.pages, k.stuck, k.copied = 0, 0, 0
		}
		if !errors.Is(err, sqlite3.BUSY) {
			return
		}
	}
}

// copy copies as much of the log to the file as it can without waiting for anybody.
func (k *logKeeper) copy() error {
	sql, err := k.connect()
	if err != nil {
		return err
	}
	return errors.Join(sql.conn.Exec(`PRAGMA wal_checkpoint(PASSIVE)`), sql.disconnect())
}

// wait waits for the background copy. What that failed to copy is still in the log.
func (k *logKeeper) wait() { _ = k.copying.Wait() }
