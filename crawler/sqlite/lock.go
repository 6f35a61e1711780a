package sqlite

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/braid/braid/crawler/store"
)

// lockCrawl takes the right to crawl into the store at path. The lock is on a
// file beside it, and the system drops it if the process dies.
func lockCrawl(path string) (unlock func() error, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	for {
		lock := flock.New(path + "-lock")
		if ok, err := lock.TryLock(); err != nil {
			return nil, err
		} else if !ok {
			return nil, store.ErrBusy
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
