package export_test

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/store"
)

// only stands in for a store's Pages.
func only(page store.Page, err error) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) { yield(page, err) }
}

func ExampleJSONL() {
	pages := only(store.Page{URL: "https://example.org/?a&b", Status: 200, Outcome: store.OK, Title: "Home"}, nil)
	if err := export.JSONL(os.Stdout, pages); err != nil {
		log.Fatal(err)
	}
	// Output: {"url":"https://example.org/?a&b","status":200,"outcome":"ok","title":"Home","text":"","links":[],"depth":0,"content_type":"","canonical":"","error":"","fetched":""}
}

func TestACellIsNeverAFormulaOrACommand(t *testing.T) {
	for title, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": "' =1", "＝1": "'＝1",
		`a,"b"=1`: `a,"b"=1`, "a\x1b[2J\u009b": "a [2J ", "": "",
	} {
		var out strings.Builder
		require.NoError(t, export.CSV(&out, only(store.Page{Title: title, Error: title, Links: []string{"a", "b"}}, nil)))
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 2)
		cells := map[string]string{}
		for i, column := range rows[0] {
			cells[column] = rows[1][i]
		}
		assert.Equal(t, []string{want, want, "a b"}, []string{cells["title"], cells["error"], cells["links"]})
	}
}

func TestAFailureToReadOrWriteIsReported(t *testing.T) {
	failure := errors.New("failure")
	r, closed := io.Pipe()
	r.CloseWithError(failure)
	for _, write := range []func(io.Writer, iter.Seq2[store.Page, error]) error{export.JSONL, export.CSV} {
		assert.ErrorIs(t, write(io.Discard, only(store.Page{}, failure)), failure)
		assert.ErrorIs(t, write(closed, only(store.Page{}, nil)), failure)
	}
}
