package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/exampletest"
)

func TestCrawlStaysOnItsOriginAndSurvivesFailures(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("left the origin") }))
	defer other.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<p>Plait <a href="/missing"></a><a href="/cut"></a><a href="/old#top"></a><a href="/away"></a><a href=%q></a>`, other.URL)
	})
	mux.HandleFunc("/cut", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	mux.Handle("/old", http.RedirectHandler("/new", http.StatusFound))
	mux.HandleFunc("/new", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<p>plait, <a href="/">plait</a> rope<script>hidden</script>`)
	})
	site := httptest.NewServer(mux)
	defer site.Close()

	index, err := crawl(t.Context(), site.URL)
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"plait": {site.URL + "/", site.URL + "/new"}, "rope": {site.URL + "/new"}}, index)

	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"indexer", site.URL, "Rope"}
	assert.Equal(t, site.URL+"/new\n", exampletest.Output(t, main))

	_, err = crawl(t.Context(), site.URL+"/missing")
	require.ErrorContains(t, err, "found no text")
}
