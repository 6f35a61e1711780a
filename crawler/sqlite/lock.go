package sqlite

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/braid/braid/crawler/store"
)

const lockSuffix = "-lock"

// isCrawling reports whether some process has the lock of [lockCrawl]. It shares
// the lock for a moment, which needs only the right to read.
func isCrawling(path string) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	lock := flock.New(path+lockSuffix, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	shared, err := lock.TryRLock()
	return err == nil && !shared
}

// lockCrawl takes the right to crawl into the store at path. The lock is on a
// file beside it, and the system drops it if the process dies.
func lockCrawl(path string) (unlock func() error, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	for {
		lock := flock.New(path+lockSuffix, flock.SetPermissions(0o644))
		ok, err := lock.TryLock()
		switch {
		case err != nil:
			return nil, err
		case !ok && isCrawling(path):
			return nil, store.ErrBusy
		case !ok: // another process was asking just that
			time.Sleep(time.Millisecond)
			continue
		}
		held, err := lock.Stat()
		if err != nil {
			_ = lock.Unlock() // err says more
			return nil, err
		}
		if named, err := os.Stat(lock.Path()); err == nil && os.SameFile(held, named) {
			return func() error {
				_ = os.Remove(lock.Path()) // Windows refuses, and a file left behind does no harm
				return lock.Unlock()
			}, nil
		}
		// The last holder removed the file after we had opened it.
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}
