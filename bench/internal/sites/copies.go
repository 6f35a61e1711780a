package sites

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// Copies serves site under /a/, /b/ and so on, with a front page that links to each.
func Copies(site http.Handler, copies int) http.Handler {
	mux := http.NewServeMux()
	var front strings.Builder
	for i := range copies {
		name := string(rune('a' + i))
		fmt.Fprintf(&front, `<a href="%s/index.html">%[1]s</a>`, name)
		mux.Handle("/"+name+"/", http.StripPrefix("/"+name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			site.ServeHTTP(suffixWriter{w, "<p>copy" + name}, r)
		})))
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, &front) })
	return mux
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
