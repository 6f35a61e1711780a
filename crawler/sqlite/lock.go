package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/sleep"
)

// The lock of a store is on a file beside it, and the system drops it if the process
// dies. A crawl of any version holds it exclusively. Those that upgrade the store
// share it, so that they keep crawls out without being taken for one.
const lockSuffix = "-lock"

// lockPoll is how often a lock that others share is tried again.
const lockPoll = 5 * time.Millisecond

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

// lockCrawl takes the right to crawl into the store at path. It waits for upgrades,
// and fails with [store.ErrBusy] during a crawl.
func lockCrawl(ctx context.Context, path string) (unlock func() error, err error) {
	return lock(ctx, path, (*flock.Flock).TryLock)
}

// lockUpgrade keeps crawls out of the store at path, or fails with [store.ErrBusy]
// during one.
func lockUpgrade(ctx context.Context, path string) (unlock func() error, err error) {
	return lock(ctx, path, (*flock.Flock).TryRLock)
}

func lock(ctx context.Context, path string, try func(*flock.Flock) (bool, error)) (unlock func() error, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	file := flock.New(path+lockSuffix, flock.SetPermissions(0o644))
	for {
		switch held, err := tryNamed(file, try); {
		case err != nil:
			return nil, err
		case held:
			return func() error { return unlockAndRemove(file) }, nil
		case isCrawling(path):
			return nil, store.ErrBusy
		}
		if err := sleep.For(ctx, lockPoll); err != nil {
			return nil, err
		}
	}
}

// tryNamed calls try, but does not count a lock on a file that its last holder has
// removed meanwhile.
func tryNamed(file *flock.Flock, try func(*flock.Flock) (bool, error)) (held bool, err error) {
	if held, err := try(file); err != nil || !held {
		return false, err
	}
	opened, err := file.Stat()
	if named, _ := os.Stat(file.Path()); err == nil && os.SameFile(opened, named) {
		return true, nil
	}
	return false, errors.Join(err, file.Unlock())
}

// unlockAndRemove leaves the file to any others who share its lock.
func unlockAndRemove(file *flock.Flock) error {
	if file.RLocked() {
		if err := file.Unlock(); err != nil {
			return err
		}
		_, _ = tryNamed(file, (*flock.Flock).TryLock) // a file left behind does no harm
	}
	if file.Locked() {
		_ = os.Remove(file.Path()) // Windows refuses
	}
	return file.Unlock()
}
