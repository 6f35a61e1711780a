package sqlite

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// saveTwin replaces n's row in twins, and brings the index into line with the
// rule of [store.Index].
//
// Only the first page of a group can be shown. So a page that joins or leaves a
// group can change nothing but the standing of that group's first other page.
func (w *writer) saveTwin(n *graph.Node, index *store.Index, hadRecord bool) error {
	var groups []store.Index
	if hadRecord {
		err := w.sql.each(`DELETE FROM twins WHERE id = ? RETURNING content, identity`, func(row *sqlite3.Stmt) {
			groups = append(groups, store.Index{Content: row.ColumnInt64(0), Identity: row.ColumnInt64(1)})
			w.index = append(w.index, indexChange{page: n.ID})
		}, n.ID)
		if err != nil {
			return err
		}
	}
	if index != nil {
		groups = append(groups, *index)
	}
	var rivals []int64
	for _, group := range groups {
		err := w.sql.each(`
			SELECT * FROM (SELECT id FROM twins WHERE content = ? ORDER BY alias, id LIMIT 1) UNION ALL
			SELECT * FROM (SELECT id FROM twins WHERE identity = ? ORDER BY alias, id LIMIT 1)`,
			func(row *sqlite3.Stmt) { rivals = append(rivals, row.ColumnInt64(0)) }, group.Content, group.Identity)
		if err != nil {
			return err
		}
	}
	if index != nil {
		alone := len(rivals) == 0
		if err := w.sql.exec(`INSERT INTO twins VALUES (?, ?, ?, ?, ?)`, n.ID, index.Content, index.Identity, index.Alias, alone); err != nil {
			return err
		}
		if alone {
			w.index = append(w.index, indexChange{page: n.ID, host: store.HostOf(n.URL), doc: new(index.Words)})
		} else {
			rivals = append(rivals, n.ID)
		}
	}
	for _, id := range rivals {
		if err := w.judgeTwin(id); err != nil {
			return err
		}
	}
	return nil
}

// judgeTwin puts a page into the index or takes it out, as it now deserves.
func (w *writer) judgeTwin(id int64) error {
	var shown, first bool
	err := w.sql.each(`
		SELECT shown,
			id = (SELECT id FROM twins WHERE content = t.content ORDER BY alias, id LIMIT 1) AND
			id = (SELECT id FROM twins WHERE identity = t.identity ORDER BY alias, id LIMIT 1)
		FROM twins t WHERE id = ?`,
		func(row *sqlite3.Stmt) { shown, first = row.ColumnBool(0), row.ColumnBool(1) }, id)
	if err != nil || shown == first {
		return err
	}
	change := indexChange{page: id}
	if first {
		err := w.sql.each(`SELECT url, title, text FROM pages WHERE id = ?`, func(row *sqlite3.Stmt) {
			change.host, change.doc = store.HostOf(row.ColumnText(0)), new(search.Analyze(row.ColumnText(1), row.ColumnText(2)))
		}, id)
		if err != nil {
			return err
		}
	}
	w.index = append(w.index, change)
	return w.sql.exec(`UPDATE twins SET shown = ? WHERE id = ?`, first, id)
}
