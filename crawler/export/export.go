// Package export writes a crawl's records for other programs. What came from
// the web stays text: no cell becomes a formula, and no control character is
// written.
package export

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/printable"
)

// A record is a page as it is exported. The fields are in the order of columns.
type record struct {
	URL         string   `json:"url"`
	Status      int      `json:"status"`
	Outcome     string   `json:"outcome"`
	Title       string   `json:"title"`
	Text        string   `json:"text"`
	Links       []string `json:"links"`
	Depth       int      `json:"depth"`
	ContentType string   `json:"content_type"`
	Canonical   string   `json:"canonical"`
	Error       string   `json:"error"`
	Fetched     string   `json:"fetched"`
}

var columns = []string{"url", "status", "outcome", "title", "text", "links", "depth", "content_type", "canonical", "error", "fetched"}

func newRecord(p store.Page) record {
	r := record{
		URL: p.URL, Status: p.Status, Outcome: string(p.Outcome), Title: printable.Line(p.Title), Text: printable.Line(p.Text),
		Links: p.Links, Depth: p.Depth, ContentType: printable.Line(p.ContentType), Canonical: p.Canonical, Error: printable.Line(p.Error),
	}
	if r.Links == nil {
		r.Links = []string{}
	}
	if !p.Fetched.IsZero() {
		r.Fetched = p.Fetched.UTC().Format(time.RFC3339)
	}
	return r
}

// JSONL writes one JSON object a line, with the fields url, status, outcome,
// title, text, links, depth, content_type, canonical, error and fetched.
func JSONL(w io.Writer, pages iter.Seq2[store.Page, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := each(pages, func(r record) error { return encoder.Encode(r) }); err != nil {
		return err
	}
	return out.Flush()
}

// CSV writes the fields of [JSONL] under a header row, with the links separated
// by spaces. A cell that a spreadsheet would evaluate gets a leading apostrophe.
func CSV(w io.Writer, pages iter.Seq2[store.Page, error]) error {
	out := csv.NewWriter(bufio.NewWriterSize(w, 64<<10)) // which it adopts as its own buffer
	if err := out.Write(columns); err != nil {
		return err
	}
	err := each(pages, func(r record) error {
		row := []string{
			r.URL, strconv.Itoa(r.Status), r.Outcome, r.Title, r.Text, strings.Join(r.Links, " "),
			strconv.Itoa(r.Depth), r.ContentType, r.Canonical, r.Error, r.Fetched,
		}
		for i, cell := range row {
			if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(cell)); strings.ContainsRune("=+-@＝＋－＠", first) {
				row[i] = "'" + cell
			}
		}
		return out.Write(row)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

func each(pages iter.Seq2[store.Page, error], write func(record) error) error {
	for page, err := range pages {
		if err == nil {
			err = write(newRecord(page))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Plain is [printable.Line], until its last callers have moved.
func Plain(s string) string { return printable.Line(s) }
