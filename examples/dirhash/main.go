// Dirhash prints the SHA-256 of every regular file under a directory, in no
// particular order. Listing a directory yields more work, so the pipeline is a
// loop. It follows no symbolic link below the directory.
//
//	go run ./examples/dirhash DIR
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/braid/braid/pipeline"
)

// An entry is a file with its hash, or a directory with its children.
type entry struct {
	path     string
	isDir    bool
	hash     []byte
	children []entry
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: dirhash DIR")
	}
	if err := hashTree(context.Background(), os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func hashTree(ctx context.Context, out io.Writer, root string) error {
	entries := pipeline.Loop(pipeline.FromSlice([]entry{{path: root, isDir: true}}),
		func(found pipeline.Stream[entry]) pipeline.Stream[entry] {
			return pipeline.Map(found, visit, pipeline.Workers(8), pipeline.Unordered())
		},
		func(e entry) []entry { return e.children })
	return entries.Each(ctx, func(_ context.Context, e entry) (err error) {
		if !e.isDir {
			_, err = fmt.Fprintf(out, "%x  %s\n", e.hash, e.path)
		}
		return err
	})
}

func visit(_ context.Context, e entry) (entry, error) {
	if e.isDir {
		children, err := os.ReadDir(e.path)
		for _, child := range children {
			if child.IsDir() || child.Type().IsRegular() {
				e.children = append(e.children, entry{path: filepath.Join(e.path, child.Name()), isDir: child.IsDir()})
			}
		}
		return e, err
	}
	file, err := os.Open(e.path)
	if err != nil {
		return e, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	e.hash = hash.Sum(nil)
	return e, err
}
