package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/store"
)

// fromFormat1 takes a store to format 2, but for its search index.
//
// Format 1 had its index in FTS5. That table is struck from the schema, because
// dropping it would take the FTS5 extension. No record has its outline or
// references, so each gets a version that no response will match.
const fromFormat1 = `
PRAGMA writable_schema = ON;
DELETE FROM sqlite_schema WHERE name = 'index_words';
PRAGMA writable_schema = RESET;
DROP TABLE index_words_data;
DROP TABLE index_words_idx;
DROP TABLE index_words_docsize;
DROP TABLE index_words_config;
DROP TABLE index_docs;
DROP TABLE index_hosts;
` + sinceFormat2 + `
INSERT INTO outlines SELECT id, true, x'' FROM twins;
DROP TABLE twins;
UPDATE urls SET etag = '', modified = '', checksum = 1 WHERE (etag, modified, checksum) != ('', '', 0);
PRAGMA user_version = 2;
`

// upgrade brings the file to this format, and its index to this analyzer, unless
// they are there already.
func (s *Store) upgrade(ctx context.Context) error {
	if due, err := s.needsUpgrade(ctx); err != nil || !due {
		return err
	}
	unlock, err := lockUpgrade(ctx, s.path)
	if errors.Is(err, store.ErrBusy) {
		if due, err := s.needsUpgrade(ctx); err != nil || !due { // that crawl has just upgraded it
			return err
		}
	}
	if err != nil {
		return err
	}
	for err = sqlite3.BUSY; errors.Is(err, sqlite3.BUSY); { // another's upgrade may outlast busyTimeout
		err = s.upgradeThrough(ctx, s.connect)
	}
	return errors.Join(err, unlock())
}

func (s *Store) needsUpgrade(ctx context.Context) (due bool, err error) {
	err = s.readers.read(ctx, func(sql *statements) (err error) {
		_, due, err = upgradeDue(ctx, sql)
		return err
	})
	return due, err
}

// upgradeThrough upgrades the database that connect opens.
func (s *Store) upgradeThrough(ctx context.Context, connect func() (*statements, error)) error {
	w, err := newWriter(connect)
	if err != nil {
		return err
	}
	if err = w.write(ctx, func() error { return w.upgrade(ctx) }); err == nil {
		w.mergeIndex(ctx, s.index.Compact)
	}
	return errors.Join(err, w.close())
}

func upgradeDue(ctx context.Context, sql *statements) (version int, due bool, err error) {
	err = sql.each(`PRAGMA user_version`, func(row *sqlite3.Stmt) { version = row.ColumnInt(0) })
	if err != nil || version < formatVersion {
		return version, true, err
	}
	segments, err := indexRows{sql}.Segments(ctx)
	return version, index.Outdated(segments), err
}

// upgrade is one transaction, so a process that dies in it leaves the store as it was.
func (w *writer) upgrade(ctx context.Context) error {
	version, due, err := upgradeDue(ctx, w.sql)
	if err != nil || !due { // another process came first
		return err
	}
	script := `DELETE FROM segments; DELETE FROM blocks`
	if version == 1 {
		script = fromFormat1
	}
	if err := w.sql.conn.Exec(script); err != nil {
		return err
	}
	return w.indexStored("")
}

// indexStored puts the searchable pages into the index, from what is stored of
// them. With a URL, it does so for that page alone.
func (w *writer) indexStored(url string) (err error) {
	const searchable = `NOT excluded AND (SELECT searchable FROM outlines WHERE id = urls.id)`
	readErr := readPages(w.sql, store.Filter{URL: url, With: store.Analyzed}, searchable, func(n *graph.Node, page store.Page) bool {
		err = w.index.PutStored(n.ID, &page)
		return err == nil
	})
	return errors.Join(err, readErr)
}

// isDenied reports whether an error means that the file can be read, but not changed
// just now.
func isDenied(err error) bool {
	reasons := []error{
		store.ErrBusy,
		fs.ErrPermission, syscall.EROFS, sqlite3.CANTOPEN, sqlite3.READONLY,
		syscall.ENOSPC, sqlite3.FULL, sqlite3.IOERR_WRITE,
	}
	return slices.ContainsFunc(reasons, func(reason error) bool { return errors.Is(err, reason) })
}
