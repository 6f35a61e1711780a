package fleet

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/braid/braid/bench/internal/sites"
)

var copies = flag.Int("copies", 1, "crawl so many copies of the JDK documentation, to see how costs grow")

// serveJDK serves each copy in a folder of its own, and returns their seeds.
func serveJDK(b *testing.B) (seeds []string) {
	site, folders := sites.JDK.Handler(b), http.NewServeMux()
	server := httptest.NewServer(folders)
	b.Cleanup(server.Close)
	for i := range *copies {
		folder := fmt.Sprint("/copy", i)
		folders.Handle(folder+"/", http.StripPrefix(folder, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			site.ServeHTTP(signer{w, fmt.Sprintf("<main>copy%d</main>", i)}, r)
		})))
		seeds = append(seeds, server.URL+folder+"/index.html")
	}
	return seeds
}

// A signer adds to a body that is written in one call, so that no copy of a page
// is hidden as a duplicate of another.
type signer struct {
	http.ResponseWriter
	signature string
}

func (s signer) Write(body []byte) (int, error) {
	s.Header().Set("Content-Length", fmt.Sprint(len(body)+len(s.signature)))
	n, err := s.ResponseWriter.Write(body)
	if err == nil {
		_, err = fmt.Fprint(s.ResponseWriter, s.signature)
	}
	return n, err
}
