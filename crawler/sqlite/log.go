package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	logPages    = 4000                  // of the write-ahead log, after which it should start again
	logPatience = time.Second           // for readers to let it
	logAttempt  = 10 * time.Millisecond // the wait before asking anew which readers are in the way
)

// A logKeeper bounds a writer's write-ahead log. The log can start again only at
// a moment when nobody reads from it. SQLite's automatic checkpoints do not wait
// for one, and while searches overlap it never comes. Readers are not held up:
// once the log is copied to the file, new ones read from the file alone.
type logKeeper struct {
	conn  *sqlite3.Conn
	every int // pages
	pages int // in the log
	stuck int // its pages when a reader last outlasted logPatience, or 0
}

// keepLog replaces conn's automatic checkpoints. Call trim after each commit.
func keepLog(conn *sqlite3.Conn) *logKeeper {
	k := &logKeeper{conn: conn, every: logPages}
	conn.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if k.pages = pages; pages < k.stuck {
			k.stuck = 0
		}
		return nil
	})
	return k
}

// trim has the log start again, if it is long. As with an automatic checkpoint,
// a failure loses nothing and is not reported. While a long read such as an
// export lasts, the attempts grow rarer, so that it hardly slows the crawl.
func (k *logKeeper) trim(ctx context.Context) {
	if k.pages < max(k.every, 2*k.stuck) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	// A checkpoint waits for a lock that later readers may come to share for
	// ever, so several short waits succeed where a long one would not.
	_ = k.conn.BusyTimeout(logAttempt)
	defer k.conn.BusyTimeout(busyTimeout) //nolint:errcheck // it cannot fail on an open connection
	for k.stuck = k.pages; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_, _, err := k.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_RESTART)
		if err == nil {
			k.pages, k.stuck = 0, 0
		}
		if !errors.Is(err, sqlite3.BUSY) {
			return
		}
	}
}
