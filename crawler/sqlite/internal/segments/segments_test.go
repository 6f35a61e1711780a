package segments

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A table is a real FTS5 table t. Its leaves are tiny, so that words, rows and
// places break across them in every way, and it merges only when told to.
type table struct {
	testing.TB
	conn *sqlite3.Conn
}

func newTable(tb testing.TB) table {
	conn, err := sqlite3.Open(":memory:")
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, conn.Close()) })
	require.NoError(tb, fts5.Register(conn))
	t := table{tb, conn}
	t.exec(`CREATE VIRTUAL TABLE t USING fts5(title, body, content = '', contentless_delete = 1);
		INSERT INTO t (t, rank) VALUES ('pgsz', 40), ('automerge', 0), ('deletemerge', 0), ('usermerge', 3);
		CREATE VIRTUAL TABLE places USING fts5vocab(t, instance)`)
	return t
}

func (t table) exec(format string, args ...any) {
	require.NoError(t, t.conn.Exec(fmt.Sprintf(format, args...)))
}

func (t table) query(sql string, row func([]byte) bool, args ...any) error {
	stmt, _, err := t.conn.Prepare(sql)
	require.NoError(t, err)
	for i, arg := range args {
		switch arg := arg.(type) {
		case []byte:
			err = stmt.BindBlob(i+1, arg)
		case int64:
			err = stmt.BindInt64(i+1, arg)
		case int:
			err = stmt.BindInt(i+1, arg)
		}
		require.NoError(t, err)
	}
	for more := true; more && stmt.Step(); {
		more = row(stmt.ColumnRawBlob(0))
	}
	return stmt.Close()
}

// count returns how often each string is in the result of sql.
func (t table) count(sql string) map[string]int {
	counts := map[string]int{}
	require.NoError(t, t.query(sql, func(s []byte) bool { counts[string(s)]++; return true }))
	return counts
}

func TestScanAgreesWithFTS5(t *testing.T) {
	var sawMerge, sawTombstonePages bool
	for _, stride := range []int64{1, 1 << 30} { // tombstones have 4 bytes or 8
		random, table := rand.New(rand.NewPCG(1, uint64(stride))), newTable(t)
		word := func() string { return fmt.Sprintf("%b", random.IntN(1<<random.IntN(6))) }
		text := func(most int) string {
			words := make([]string, random.IntN(most))
			for i := range words {
				words[i] = word()
			}
			return strings.Join(words, " ")
		}
		for rows := int64(0); rows < 300; {
			table.exec(`BEGIN`)
			for range 30 {
				rows++
				table.exec(`INSERT INTO t (rowid, title, body) VALUES (%d, '%s', '%s')`, rows*stride, text(3), text(2<<random.IntN(7)))
			}
			table.exec(`COMMIT`)
			for range 25 {
				table.exec(`DELETE FROM t WHERE rowid = %d`, (1+random.Int64N(rows))*stride)
			}
			table.exec(`INSERT INTO t (t, rank) VALUES ('merge', %d)`, 1+random.IntN(60))

			x, err := Open(table.query, "t")
			require.NoError(t, err)
			for _, s := range x.segments {
				sawMerge, sawTombstonePages = sawMerge || s.firstLeaf > 1, sawTombstonePages || s.tombstonePages > 1
			}
			for _, w := range []string{word(), word(), word(), word() + "*", "1*", "01", "2*"} {
				got := map[string]int{}
				start, prefix := strings.CutSuffix(w, "*")
				require.NoError(t, x.Scan(start, prefix, func(row int64, places Places) {
					for c := (cursor{decoder: decoder{data: places}}); c.next(); {
						got[fmt.Sprint(row, c.at>>offsetBits, uint32(c.at))]++
					}
				}))
				want := table.count(`SELECT concat_ws(' ', doc, col = 'body', offset) FROM places
					WHERE term BETWEEN '` + start + `' AND '` + strings.Replace(w, "*", "z", 1) + `'`)
				require.Equal(t, want, got, w)
			}
		}
	}
	assert.True(t, sawMerge, "a merge was under way")
	assert.True(t, sawTombstonePages, "a segment had several pages of tombstones")
}

func TestPlacesThatFollow(t *testing.T) {
	// Offsets 0, 5 and 200 of column 0 and 9 of column 1; then 1, 7 and 201, and 6 and 10.
	before := Places{2, 7, 0x81, 0x45, newColumn, 1, 11}
	after := Places{3, 8, 0x81, 0x44, newColumn, 1, 8, 6}
	both := after.AppendAfter(nil, before)
	assert.Equal(t, Places{3, 0x81, 0x4a, newColumn, 1, 12}, both)
	first, others := both.Tally()
	assert.Equal(t, []int{1, 1}, []int{first, others})
}

func TestDamageIsReported(t *testing.T) {
	for _, damage := range []string{
		`DELETE FROM t_data WHERE id = 10`,
		`UPDATE t_data SET block = substr(block, 1, 12) WHERE id = 10`,
		`UPDATE t_data SET block = substr(block, 1, 9) WHERE id = (1 << 37) + 1`,
		`DELETE FROM t_data WHERE id = (1 << 37) + 2`,
		`DELETE FROM t_data WHERE id > 1 << 53`,
	} {
		table := newTable(t)
		table.exec(`INSERT INTO t (rowid, body) VALUES (1, '%s'), (2, 'b'); DELETE FROM t WHERE rowid = 2; %s`, strings.Repeat("a ", 100), damage)
		x, err := Open(table.query, "t")
		if err == nil {
			err = x.Scan("a", false, func(int64, Places) {})
		}
		assert.ErrorIs(t, err, errCorrupt, damage)
	}
}

func FuzzRecordsNeverPanic(f *testing.F) {
	table := newTable(f)
	table.exec(`INSERT INTO t (rowid, title, body) VALUES (1, 'a', 'a ab b'), (2, 'ab', 'a'); DELETE FROM t WHERE rowid = 2`)
	for record := range table.count(`SELECT block FROM t_data`) {
		f.Add([]byte(record))
	}
	f.Fuzz(func(_ *testing.T, record []byte) {
		parseStructure(record)
		scan := leafScan{key: []byte("0a"), prefix: true, visit: func(_ int64, p Places) { p.AppendAfter(nil, record).Tally() }}
		scan.deleted.add(record)
		if scan.read(record) {
			scan.read(record)
		}
	})
}
