// Package export writes a crawl's records for other programs. What came from
// the web stays text: no cell becomes a formula, and no control character is
// written.
package export

import (
	"bufio"
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/printable"
)

const bufferSize = 64 << 10

var columns = []string{"url", "status", "outcome", "title", "text", "links", "depth", "content_type", "canonical", "error", "fetched"}

// JSONL writes one JSON object a line, with the fields url, status, outcome,
// title, text, links, depth, content_type, canonical, error and fetched.
func JSONL(w io.Writer, pages iter.Seq2[store.Page, error]) error {
	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	for p, err := range pages {
		if err != nil {
			return err
		}
		line = appendJSON(line[:0], &p)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func appendJSON(b []byte, p *store.Page) []byte {
	b = appendString(append(b, `{"url":`...), p.URL)
	b = strconv.AppendInt(append(b, `,"status":`...), int64(p.Status), 10)
	b = appendString(append(b, `,"outcome":`...), string(p.Outcome))
	b = appendString(append(b, `,"title":`...), p.Title)
	b = appendString(append(b, `,"text":`...), p.Text)
	b = append(b, `,"links":[`...)
	for i, link := range p.Links {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(b, link)
	}
	b = strconv.AppendInt(append(b, `],"depth":`...), int64(p.Depth), 10)
	b = appendString(append(b, `,"content_type":`...), p.ContentType)
	b = appendString(append(b, `,"canonical":`...), p.Canonical)
	b = appendString(append(b, `,"error":`...), p.Error)
	b = appendString(append(b, `,"fetched":`...), fetched(p))
	return append(b, "}\n"...)
}

// appendString appends the printable form of s as a JSON string. That leaves only
// two characters to escape, and searching for them takes a fraction of the time
// in which encoding/json looks at every byte.
func appendString(b []byte, s string) []byte {
	s = strings.ReplaceAll(printable.Line(s), `\`, `\\`)
	b = append(b, '"')
	for {
		before, after, found := strings.Cut(s, `"`)
		if b, s = append(b, before...), after; !found {
			return append(b, '"')
		}
		b = append(b, `\"`...)
	}
}

func fetched(p *store.Page) string {
	if p.Fetched.IsZero() {
		return ""
	}
	return p.Fetched.UTC().Format(time.RFC3339)
}

// CSV writes the fields of [JSONL] under a header row, with the links separated
// by spaces. A cell that a spreadsheet would evaluate gets a leading apostrophe.
func CSV(w io.Writer, pages iter.Seq2[store.Page, error]) error {
	out := csv.NewWriter(bufio.NewWriterSize(w, bufferSize)) // which it adopts as its own buffer
	if err := out.Write(columns); err != nil {
		return err
	}
	for p, err := range pages {
		if err != nil {
			return err
		}
		row := []string{
			p.URL, strconv.Itoa(p.Status), string(p.Outcome), p.Title, p.Text, strings.Join(p.Links, " "),
			strconv.Itoa(p.Depth), p.ContentType, p.Canonical, p.Error, fetched(&p),
		}
		for i, cell := range row {
			row[i] = printable.Line(cell)
			if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(row[i])); strings.ContainsRune("=+-@＝＋－＠", first) {
				row[i] = "'" + row[i]
			}
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
