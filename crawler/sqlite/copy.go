package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// An upgradedCopy is what a Store reads for as long as its file needs an upgrade that
// it may not make. The copy is in a temporary file that has no name on Unix, so
// nothing is left however the process ends.
type upgradedCopy struct {
	name    string // in copyVFS
	file    vfs.File
	readers readerPool
}

// copyAndUpgrade makes a copy of the store as it is now.
func (s *Store) copyAndUpgrade(ctx context.Context) (*upgradedCopy, error) {
	file, _, err := openTemporary()
	if err != nil {
		return nil, err
	}
	c := &upgradedCopy{name: rand.Text(), file: file}
	c.readers.connect = func() (*reader, error) {
		sql, err := c.connect()
		if err != nil {
			return nil, err
		}
		return newReader(sql)
	}
	copies.files.Store(c.name, file)
	err = s.readers.read(ctx, c.fill)
	if err == nil {
		err = s.upgradeThrough(ctx, c.connect)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *upgradedCopy) fill(original *statements) error {
	if err := checkDatabase(original); err != nil { // which also takes the snapshot
		return err
	}
	if err := original.conn.Backup("main", c.uri()); err != nil {
		return err
	}
	// A write-ahead log would need shared memory, so the header is made to ask for none.
	const versionsOffset, rollbackJournal = 18, 1
	_, err := c.file.WriteAt([]byte{rollbackJournal, rollbackJournal}, versionsOffset)
	return err
}

func (c *upgradedCopy) uri() string { return "file:" + c.name + "?vfs=" + copyVFSName() }

func (c *upgradedCopy) connect() (*statements, error) {
	return connect(c.uri(), sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
}

func (c *upgradedCopy) close() error {
	defer copies.files.Delete(c.name)
	return errors.Join(c.readers.close(), c.file.Close())
}

func openTemporary() (vfs.File, vfs.OpenFlag, error) {
	return vfs.Find("").Open("", vfs.OPEN_TEMP_DB|vfs.OPEN_CREATE|vfs.OPEN_READWRITE|vfs.OPEN_DELETEONCLOSE)
}

// A copyVFS lets any number of connections reach the file of an upgradedCopy.
type copyVFS struct{ files sync.Map } // of vfs.File, by name

var (
	copies      copyVFS
	copyVFSName = sync.OnceValue(func() string {
		const name = "braid-copy"
		vfs.Register(name, &copies)
		return name
	})
)

// Open gives a journal a temporary file of its own.
func (v *copyVFS) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_MAIN_DB == 0 {
		return openTemporary()
	}
	file, ok := v.files.Load(name)
	if !ok {
		return nil, flags, errClosed
	}
	return sharedFile{file.(vfs.File)}, flags, nil
}

func (*copyVFS) Delete(string, bool) error                   { return nil }
func (*copyVFS) Access(string, vfs.AccessFlag) (bool, error) { return false, nil }
func (*copyVFS) FullPathname(name string) (string, error)    { return name, nil }

// A sharedFile is one connection's use of a temporary file that outlives it. It needs
// no locks, as nobody reads the file until it has been written.
type sharedFile struct{ vfs.File }

func (sharedFile) Close() error                     { return nil }
func (sharedFile) Sync(vfs.SyncFlag) error          { return nil }
func (sharedFile) Lock(vfs.LockLevel) error         { return nil }
func (sharedFile) Unlock(vfs.LockLevel) error       { return nil }
func (sharedFile) CheckReservedLock() (bool, error) { return false, nil }
