package export_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/printable"
)

func FuzzJSONLDecodesToThePrintableText(f *testing.F) {
	for _, text := range []string{"", `"`, `\"\\ "a"`, "\x00\n\xff\u2028é", `\u0041`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out bytes.Buffer
		require.NoError(t, export.JSONL(&out, only(store.Page{Text: text, Links: []string{text, text}}, nil)))
		var got struct {
			Text  string
			Links []string
		}
		require.NoError(t, json.Unmarshal(out.Bytes(), &got))
		want := printable.Line(text)
		require.Equal(t, want, got.Text)
		require.Equal(t, []string{want, want}, got.Links)
	})
}
