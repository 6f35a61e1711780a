package sqlite

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

var errChanged = errors.New("a crawl changed it while it was being read; try again")

// connectReadOnly is for a user who may not write to the file or its folder.
// Unless a crawl has made a write-ahead log, SQLite would want to make one, so the
// file is then opened as immutable. Such a connection must not be kept, since it
// misses later commits, and what it reads counts only if the file stays the same.
func connectReadOnly(path string) (*reader, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	before, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "vfs=" + readOnlyVFSName()}
	_, err = os.Stat(path + "-wal")
	immutable := err != nil
	if immutable {
		uri.RawQuery = "immutable=1"
	}
	sql, err := connect(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	r, err := newReader(sql)
	if err == nil && immutable {
		r.checkUnchanged = func() error {
			if now, err := os.Stat(path); err == nil && os.SameFile(before, now) && !now.ModTime().Equal(before.ModTime()) {
				return errChanged
			}
			return nil
		}
	}
	return r, err
}

// A readOnlyVFS opens the write-ahead log for reading only. SQLite asks to write
// to it even on a read-only connection, and the driver's own VFS, unlike that of
// the C library, does not settle for less.
type readOnlyVFS struct{ vfs.VFSFilename }

var readOnlyVFSName = sync.OnceValue(func() string {
	const name = "braid-read-only"
	vfs.Register(name, readOnlyVFS{vfs.Find("").(vfs.VFSFilename)})
	return name
})

func (v readOnlyVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	}
	return v.VFSFilename.OpenFilename(name, flags)
}
