package sqlite

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/store"
)

// The file's header carries these as its application ID and user version.
const (
	applicationID = 0x42726169 // "Brai"
	formatVersion = 2
)

// How SQLite's files start; see sqlite.org/fileformat.html.
const (
	databaseMagic = "SQLite format 3\x00"
	journalMagic  = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
)

// checkHeader refuses a file that is not ours before SQLite sees it, since even
// reading a database can make SQLite recover it. An empty file counts as absent.
func checkHeader(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return store.ErrNotFound
	case err != nil:
		return errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return store.ErrForeign
	case info.Size() == 0:
		return store.ErrNotFound
	}
	var header [72]byte
	switch err := readStart(path, header[:]); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return store.ErrForeign
	case err != nil:
		return cmp.Or(errors.Unwrap(err), err)
	case header == [len(header)]byte{} && isBeingCreated(path):
		return store.ErrNotFound
	case string(header[:len(databaseMagic)]) != databaseMagic:
		return store.ErrForeign
	}
	return checkFormat(int64(binary.BigEndian.Uint32(header[68:])), int64(binary.BigEndian.Uint32(header[60:])))
}

// isBeingCreated reports whether path has a journal that would roll it back to
// nothing. A process that is killed in its first commit leaves one, and may leave
// the file itself full of zeros.
func isBeingCreated(path string) bool {
	var header [20]byte
	path, err := filepath.EvalSymlinks(path)
	return err == nil && readStart(path+"-journal", header[:]) == nil &&
		string(header[:len(journalMagic)]) == journalMagic && binary.BigEndian.Uint32(header[16:]) == 0
}

func readStart(path string, start []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.ReadFull(file, start)
	return err
}

// checkDatabase is checkHeader as of the latest commit. It reads in one
// statement, as another process may be creating the store.
func checkDatabase(sql *statements) error {
	var id, version, changes int64
	err := sql.each(`SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version`, func(row *sqlite3.Stmt) {
		id, version, changes = row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnInt64(2)
	})
	if err != nil {
		return err
	}
	if id == 0 && changes == 0 {
		return store.ErrNotFound
	}
	return checkFormat(id, version)
}

// checkConnection is checkDatabase for a new connection, and sees to it that closing
// leaves a refused file as it is.
func checkConnection(sql *statements) error {
	err := checkDatabase(sql)
	if errors.Is(err, store.ErrForeign) || errors.Is(err, store.ErrNewer) {
		_, _ = sql.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true) // fails only for an unknown option
	}
	return err
}

func checkFormat(id, version int64) error {
	switch {
	case id != applicationID || version < 1:
		return store.ErrForeign
	case version > formatVersion:
		return fmt.Errorf("%w (format %d; this one reads %d)", store.ErrNewer, version, formatVersion)
	}
	return nil
}
