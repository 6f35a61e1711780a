package extract

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/net/html"
)

// BenchmarkExtract reads the pages of java.util and java.lang from Debian's
// openjdk-17-doc, all of them in one op. The reference is the floor: the
// x/net/html tokenizer passing over the same bytes and keeping nothing.
func BenchmarkExtract(b *testing.B) {
	const dir = "/usr/share/doc/openjdk-17-jre-headless/api"
	paths, _ := filepath.Glob(dir + "/java.base/java/[ul][ta]*/*.html")
	if len(paths) == 0 {
		b.Skip("install Debian's openjdk-17-doc to run this")
	}
	bodies, size := make(map[string][]byte), 0
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		bodies[origin+path[len(dir):]] = body
		size += len(body)
	}
	run := func(name string, read func(url string, body []byte)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				for url, body := range bodies {
					read(url, body)
				}
			}
		})
	}
	run("full/braid", func(url string, body []byte) {
		extractor.Page(Source{URL: url, ContentType: "text/html", Body: body}, Full)
	})
	run("full/ref-tokenizer", func(_ string, body []byte) {
		for z := html.NewTokenizer(bytes.NewReader(body)); z.Next() != html.ErrorToken; {
			continue
		}
	})
	run("check/braid", func(url string, body []byte) {
		checker.Page(Source{URL: url, ContentType: "text/html", Body: body}, LinksOnly)
	})
	run("links/braid", func(url string, body []byte) {
		extractor.Page(Source{URL: url, ContentType: "text/html", Body: body}, LinksOnly)
	})
}
