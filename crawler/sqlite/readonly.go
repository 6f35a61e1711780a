package sqlite

import (
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// connectReadOnly is for a user who may not write to the file or its folder.
// Unless a crawl has made a write-ahead log, SQLite would want to make one, so the
// file is then opened as immutable. Such a connection misses later commits, and
// must not be kept.
func (s *Store) connectReadOnly() (sql *statements, immutable bool, err error) {
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return nil, false, err
	}
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "vfs=" + readOnlyVFSName()}
	if _, err := os.Stat(path + "-wal"); err != nil {
		uri.RawQuery, immutable = "immutable=1", true
	}
	sql, err = connect(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	return sql, immutable, err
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
