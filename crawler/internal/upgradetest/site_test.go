package upgradetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

const origin = "http://site.test"

var bodies = map[string]string{
	"/": `<title>Home</title>welcome <a href=a>A</a> <a href=copy>C</a> <a href=careless>C</a> <a href=noindex>N</a>
		<a href=nofollow>N</a> <a href=gone>a dead link</a> <a href=moved>M</a> <a href=slow>S</a> <a href=http://outside.test/>O</a>`,
	"/a":        `<title>Desserts</title><p>sweet things<h2 id=custard>Custard</h2>Crème brûlée 東京都`,
	"/copy":     `<title>Desserts</title><p>sweet things<h2 id=custard>Custard</h2>Crème brûlée 東京都`,
	"/careless": `<link rel=canonical href=/><title>Careless</title>template`,
	"/noindex":  `<meta name=robots content=noindex>secret`,
	"/nofollow": `<meta name=robots content=nofollow>guestbook <a href=unfollowed>U</a>`,
	"/slow":     `tortoise <a href=late>L</a>`,
	"/late":     `latecomer`,
}

// recordedBeforeSlow is how many records the crawl has while it waits for /slow.
const recordedBeforeSlow = 8

// A site is a handler, and a transport that needs no socket.
type site struct {
	stall bool // never answer for /slow

	mu   sync.Mutex
	sent []string // the paths whose bodies it has sent
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const etag = `"only"`
	switch path := r.URL.Path; {
	case path == "/moved":
		http.Redirect(w, r, "/a", http.StatusMovedPermanently)
	case bodies[path] == "":
		http.NotFound(w, r)
	case path == "/slow" && s.stall:
		<-r.Context().Done()
	case strings.Contains(r.Header.Get("If-None-Match"), etag):
		w.WriteHeader(http.StatusNotModified)
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sent = append(s.sent, path)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("ETag", etag)
		fmt.Fprint(w, bodies[path])
	}
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
