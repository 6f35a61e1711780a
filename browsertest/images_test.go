package browsertest

import (
	"flag"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/web"
)

var images = flag.String("images", "", "retake the manual's pictures into this `directory`")

// folders serves a folder for each host, as slowly as a nearby server would.
type folders map[string]http.Dir

func (f folders) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(8 * time.Millisecond)
	return http.NewFileTransport(f[r.URL.Host]).RoundTrip(r)
}

// TestTakeImages needs Debian's python3.11-doc, postgresql-doc-15 and openjdk-17-doc.
func TestTakeImages(t *testing.T) {
	if *images == "" {
		t.Skip("give -images to run this")
	}
	sites := folders{
		"python.example.org":     "/usr/share/doc/python3.11/html",
		"postgresql.example.org": "/usr/share/doc/postgresql-doc-15/html",
		"jdk.example.org":        "/usr/share/doc/openjdk-17-jre-headless/api",
	}
	config := crawler.Config{Transport: sites, PerHost: 8, Workers: 16}
	for host := range sites {
		config.Seeds = append(config.Seeds, "https://"+host+"/")
	}
	b := startBrowser(t).newTab(t)
	st, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	defer st.Close()
	c, err := crawler.New(config)
	require.NoError(t, err)
	home := serve(t, web.Handler(st, web.Options{Status: c.Status})) + "/"
	crawled := make(chan error, 1)
	go func() { crawled <- c.Run(t.Context(), st) }()

	b.look(900, 935, "dark")
	b.open(home + "crawl")
	time.Sleep(10 * time.Second) // for the chart to fill
	b.photograph(filepath.Join(*images, "crawl.png"))

	require.NoError(t, <-crawled)
	b.look(900, 690, "light")
	b.open(home + "?q=semaphroe")
	b.photograph(filepath.Join(*images, "search.png"))
}
