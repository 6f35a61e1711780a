// Package gunzip reads gzip as browsers do.
package gunzip

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// A Reader reads gzip members, and ignores whatever else follows them, such
// as a newline or a cache's comment. A gzip.Reader would fail on that.
type Reader struct {
	source bufio.Reader
	member gzip.Reader
}

// Reset starts to read body. It must be called before the first Read.
func (r *Reader) Reset(body io.Reader) error {
	r.source.Reset(body)
	return r.startMember()
}

func (r *Reader) startMember() error {
	err := r.member.Reset(&r.source)
	r.member.Multistream(false)
	return err
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	const magic = "\x1f\x8b"
	for {
		n, err := r.member.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		next, err := r.source.Peek(len(magic))
		if err != nil {
			return n, err
		}
		if string(next) != magic {
			return n, io.EOF
		}
		if err := r.startMember(); err != nil || n > 0 {
			return n, err
		}
	}
}
