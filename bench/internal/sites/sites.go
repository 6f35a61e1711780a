// Package sites serves Debian's documentation packages on loopback, as real
// input for the benchmarks.
package sites

import (
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A Site is a folder of HTML that a Debian package installs.
type Site struct {
	Name    string
	Package string
	Dir     string

	once  sync.Once
	files map[string][]byte // by URL path
	err   error
}

// The sites on which speed and ranking were tuned, smallest first.
var (
	PostgreSQL = &Site{Name: "postgresql", Package: "postgresql-doc-15", Dir: "/usr/share/doc/postgresql-doc-15/html"}
	Python     = &Site{Name: "python", Package: "python3.11-doc", Dir: "/usr/share/doc/python3.11/html"}
	JDK        = &Site{Name: "jdk", Package: "openjdk-17-doc", Dir: "/usr/share/doc/openjdk-17-jre-headless/api"}
	Tuned      = []*Site{PostgreSQL, Python, JDK}
)

// The sites on which nothing is tuned, smallest first. Each is made by a different
// tool.
var (
	MkDocs  = &Site{Name: "mkdocs", Package: "mkdocs-doc", Dir: "/usr/share/doc/mkdocs/html"}
	Apache  = &Site{Name: "apache", Package: "apache2-doc", Dir: "/usr/share/doc/apache2-doc/manual/en"}
	Git     = &Site{Name: "git", Package: "git-doc", Dir: "/usr/share/doc/git-doc"}
	SQLite  = &Site{Name: "sqlite", Package: "sqlite3-doc", Dir: "/usr/share/doc/sqlite3"}
	Django  = &Site{Name: "django", Package: "python-django-doc", Dir: "/usr/share/doc/python-django-doc/html"}
	Untuned = []*Site{MkDocs, Apache, Git, SQLite, Django}
)

// Serve serves the site until tb ends, and returns the URL of its first page.
// It skips tb if the site is not installed.
func (s *Site) Serve(tb testing.TB) (seed string) {
	tb.Helper()
	server := httptest.NewServer(s.Handler(tb))
	tb.Cleanup(server.Close)
	return server.URL + "/index.html"
}

// Handler serves the site from memory, so that the server takes little of the
// time being measured. It answers conditional requests, and unlike
// http.FileServer it redirects nothing.
func (s *Site) Handler(tb testing.TB) http.Handler {
	tb.Helper()
	if _, err := os.Stat(s.Dir); err != nil {
		tb.Skipf("install Debian's %s to run this", s.Package)
	}
	if s.once.Do(s.load); s.err != nil {
		tb.Fatal(s.err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		body, ok := s.files[name]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if contentType := mime.TypeByExtension(path.Ext(name)); contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		etag := fmt.Sprintf(`"%x"`, len(body))
		w.Header().Set("Etag", etag)
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // a crawler may hang up on what is not HTML
	})
}

func (s *Site) load() {
	s.files = make(map[string][]byte)
	dir := os.DirFS(s.Dir)
	s.err = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Type().IsRegular() || name == "index.html") { // Git's is a symbolic link
			s.files["/"+name], err = fs.ReadFile(dir, name)
		}
		return err
	})
}
