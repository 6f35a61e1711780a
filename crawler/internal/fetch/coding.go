package fetch

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/braid/braid/crawler/internal/gunzip"
)

const (
	maxCodings    = 2
	maxZstdWindow = 8 << 20 // RFC 9659
)

// decompress undoes the codings of a Content-Encoding header. Unless it fails,
// done must be called after the last read.
func decompress(body io.Reader, header []string) (_ io.Reader, done func(), err error) {
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(header, ",")), func(r rune) bool { return r == ',' || r == ' ' })
	if len(codings) > maxCodings {
		return nil, nil, fmt.Errorf("body is compressed %d times over", len(codings))
	}
	if len(codings) > 0 {
		source := bufio.NewReaderSize(body, 16) // which longer reads bypass
		if _, err := source.Peek(1); errors.Is(err, io.EOF) {
			codings = nil // there is no body
		} else if err != nil {
			return nil, nil, fmt.Errorf("reading the body: %w", err)
		}
		body = source
	}
	var cleanups []func()
	done = func() {
		for _, cleanup := range cleanups {
			cleanup()
		}
	}
	for _, coding := range slices.Backward(codings) {
		switch coding {
		case "gzip", "x-gzip":
			r := gzipReaders.Get().(*gunzip.Reader)
			cleanups = append(cleanups, func() { gzipReaders.Put(r) })
			body, err = r, r.Reset(body)
		case "deflate":
			body, err = inflate(body)
		case "br":
			body = brotliReader{brotli.NewReader(body)}
		case "zstd": // the one coding after which Chromium takes no stray bytes
			var r *zstd.Decoder
			if r, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
				body, cleanups = r, append(cleanups, r.Close)
			}
		default:
			// Browsers ignore what they do not know, such as "identity" or "utf-8".
		}
		if err != nil {
			done()
			return nil, nil, fmt.Errorf("reading the %s body: %w", coding, err)
		}
	}
	return body, done, nil
}

// inflate reads a "deflate" body. That should have a zlib header (RFC 1950), but
// some servers leave it out, and browsers take both.
func inflate(body io.Reader) (io.Reader, error) {
	source := bufio.NewReader(body)
	header, err := source.Peek(2)
	if len(header) == 0 {
		return nil, err
	}
	if err == nil && header[0]&0x8F == 8 && binary.BigEndian.Uint16(header)%31 == 0 {
		return zlib.NewReader(source)
	}
	return flate.NewReader(source), nil
}

// A brotliReader ignores whatever follows the end of the stream.
type brotliReader struct{ stream *brotli.Reader }

// Read implements io.Reader.
func (r brotliReader) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	if err != nil && err.Error() == "brotli: excessive input" { // the library does not export it
		err = io.EOF
	}
	return n, err
}

var gzipReaders = sync.Pool{New: func() any { return new(gunzip.Reader) }}
