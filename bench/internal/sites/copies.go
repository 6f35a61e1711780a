package sites

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
)

// Copies serves a site under /a/, /b/ and so on, with a front page that links to
// each. Each copy's pages end with a word of their own, so that none is a duplicate.
type Copies struct {
	http.Handler
	revised atomic.Bool
}

// Revise changes a tenth of the pages.
func (c *Copies) Revise() { c.revised.Store(true) }

// Copy returns that many copies of site.
func Copy(site http.Handler, copies int) *Copies {
	mux := http.NewServeMux()
	c := &Copies{Handler: mux}
	var front strings.Builder
	for i := range copies {
		name := string(rune('a' + i))
		fmt.Fprintf(&front, `<a href="%s/index.html">%[1]s</a>`, name)
		mux.Handle("/"+name+"/", http.StripPrefix("/"+name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			suffix := "<p>copy" + name
			if c.revised.Load() && crc32.ChecksumIEEE([]byte(name+r.URL.Path))%10 == 0 {
				suffix += " revised"
				r.Header.Del("If-None-Match")
			}
			site.ServeHTTP(suffixWriter{w, suffix}, r)
		})))
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, &front) })
	return c
}

// A suffixWriter adds to a body that is written in one piece.
type suffixWriter struct {
	http.ResponseWriter
	suffix string
}

func (w suffixWriter) Write(body []byte) (int, error) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+len(w.suffix)))
	defer fmt.Fprint(w.ResponseWriter, w.suffix)
	return w.ResponseWriter.Write(body)
}
