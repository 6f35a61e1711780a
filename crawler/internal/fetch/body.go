package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync"
)

const (
	minBuffer = 32 << 10

	// A page that passes a limit is most likely endless, and indexing takes
	// several times a page's size in memory, so only its start is kept.
	maxTruncatedPage = 4 << 20
)

// buffers[i] holds buffers of minBuffer<<i bytes, up to 8 MiB.
var buffers [9]sync.Pool

func sizeClass(size int64) int { return bits.Len64(uint64(max(size, 1)-1) / minBuffer) }

// Release lets another response use the memory of Body. Only one copy of a
// Response may be released.
func (r *Response) Release() {
	if r.buffer != nil {
		buffers[sizeClass(int64(cap(*r.buffer)))].Put(r.buffer)
	}
	r.Body, r.buffer = nil, nil
}

// grow moves Body to a buffer of at least size bytes.
func (r *Response) grow(size int64) {
	var body []byte
	var buffer *[]byte
	if class := sizeClass(size); class >= len(buffers) {
		body = make([]byte, 0, size)
	} else {
		if buffer, _ = buffers[class].Get().(*[]byte); buffer == nil {
			buffer = new(make([]byte, 0, minBuffer<<class))
		}
		body = *buffer
	}
	body = append(body, r.Body...)
	r.Release()
	r.Body, r.buffer = body, buffer
}

// read fills Body with up to limit bytes. size is how many to expect, or -1.
func (r *Response) read(body io.Reader, size, limit int64, charge func(n int64) error) error {
	room := int64(0)
	for {
		if int64(len(r.Body)) == room {
			// One byte to spare finds the end without growing, or proves the excess.
			next := max(size+1, 4*room)
			if size < 0 {
				next = max(next, minBuffer)
			}
			if next >= limit {
				next = limit + 1
			}
			if charge != nil {
				if err := charge(next - room); err != nil {
					return err
				}
				r.Charged += next - room
			}
			r.grow(next)
			room = next
		}
		n, err := body.Read(r.Body[len(r.Body):room])
		r.Body = r.Body[:len(r.Body)+n]
		switch {
		case int64(len(r.Body)) > limit:
			r.Body, r.Truncated = r.Body[:limit], true
			return fmt.Errorf("%w: over %g MiB", ErrTooLarge, float64(limit)/(1<<20))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the body: %w", err)
		}
	}
}

// keepStart cuts a truncated page down to maxTruncatedPage.
func (r *Response) keepStart() {
	if len(r.Body) > maxTruncatedPage {
		r.Body = r.Body[:maxTruncatedPage]
		r.grow(maxTruncatedPage) // which lets go of the larger buffer
		r.Err = fmt.Errorf("%w; the first %d MiB were kept", r.Err, maxTruncatedPage>>20)
	}
}

// charger returns Config.Charge for one request, or nil.
func (c *Client) charger(ctx context.Context, clock *clock) func(n int64) error {
	if c.config.Charge == nil {
		return nil
	}
	return func(n int64) error {
		defer clock.pause()()
		return c.config.Charge(ctx, n)
	}
}
