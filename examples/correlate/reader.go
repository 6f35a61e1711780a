package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid/braid/pipeline"
)

const (
	readSize   = 64 << 10
	maxLine    = 16 << 20
	maxIgnored = 100

	strftimeZone = "2006-01-02T15:04:05Z0700" // %z leaves the colon out
)

type event struct {
	key   string
	input string // empty if the filter does not name it
	stamp time.Time
	text  []byte
}

// A reader turns JSON lines into events. It reports bad ones instead of failing
// the run, which would drop the matches under way.
type reader struct {
	keyField, inputField string
	timeField            string   // empty on arrival time
	inputs               []string // of the filter
	warnings             io.Writer

	line    int
	object  object
	failed  bool
	ignored []string // the other inputs that have been warned of
}

// A block is the whole lines that one read brought, or the error that ended the input.
type block struct {
	lines []byte
	err   error
}

func (r *reader) events(in io.Reader) pipeline.Stream[event] {
	// A read of standard input cannot be interrupted, so it has a goroutine that
	// the pipeline does not wait for.
	blocks := make(chan block)
	go scan(in, blocks)
	return pipeline.FlatMap(pipeline.FromChan(blocks), func(_ context.Context, b block, emit func(event) error) error {
		for line := range bytes.Lines(b.lines) {
			r.line++
			if line = bytes.TrimSpace(line); len(line) == 0 {
				continue
			}
			if e, err := r.parse(line); err != nil {
				r.fail(err)
			} else if err := emit(e); err != nil {
				return err
			}
		}
		if b.err != nil {
			r.line++
			r.fail(b.err)
		}
		return nil
	})
}

func scan(in io.Reader, blocks chan<- block) {
	defer close(blocks)
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, readSize), maxLine)
	scanner.Split(wholeLines)
	for scanner.Scan() {
		blocks <- block{lines: bytes.Clone(scanner.Bytes())}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		blocks <- block{err: fmt.Errorf("longer than %d MiB; reading no further", maxLine>>20)}
	} else if err != nil {
		blocks <- block{err: err}
	}
}

// wholeLines is a [bufio.SplitFunc] whose token is every complete line in data.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if !atEOF {
		if bytes.IndexByte(data, '\n') < 0 { // far quicker than LastIndexByte on part of a long line
			return 0, nil, nil
		}
		end = bytes.LastIndexByte(data, '\n') + 1
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (r *reader) fail(err error) {
	r.failed = true
	fmt.Fprintf(r.warnings, "correlate: line %d: %v\n", r.line, err)
}

func (r *reader) parse(line []byte) (e event, err error) {
	if err := r.object.parse(line); err != nil {
		return e, err
	}
	input, err := r.scalar(r.inputField)
	if err != nil {
		return e, err
	}
	i := slices.IndexFunc(r.inputs, func(name string) bool { return name == string(input) })
	if i < 0 {
		r.ignore(string(input))
		e.stamp, _ = r.stamp() // such a line need not have one, but moves the clock if it does
		return e, nil
	}
	key, err := r.scalar(r.keyField)
	if err != nil {
		return e, err
	}
	stamp, err := r.stamp()
	return event{string(key), r.inputs[i], stamp, r.object.text}, err
}

func (r *reader) ignore(input string) {
	if len(r.ignored) < maxIgnored && !slices.Contains(r.ignored, input) {
		r.ignored = append(r.ignored, input)
		fmt.Fprintf(r.warnings, "correlate: line %d: the filter has no input %.80q; ignoring its lines\n", r.line, input)
	}
}

// scalar returns a string, or a number as it is written, so that long ones stay
// exact. A fraction loses its trailing zeros: 17, 17.0 and "17" are one key.
func (r *reader) scalar(name string) ([]byte, error) {
	value, err := r.object.field(name)
	switch {
	case err != nil:
		return nil, err
	case value[0] == '"' && len(value) > len(`""`):
		return unquote(value), nil
	case value[0] != '-' && (value[0] < '0' || value[0] > '9'):
		return nil, fmt.Errorf("field %q is %.40s; want a number or a string that is not empty", name, value)
	case bytes.ContainsRune(value, '.') && !bytes.ContainsAny(value, "eE"):
		return bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte(".")), nil
	}
	return value, nil
}

func (r *reader) stamp() (stamp time.Time, err error) {
	if r.timeField == "" {
		return stamp, nil
	}
	value, err := r.object.field(r.timeField)
	if err != nil {
		return stamp, err
	}
	if value[0] == '"' {
		// RFC 3339 allows a lower-case t and z, and a space for the T. Package time does not.
		text := strings.Replace(strings.ToUpper(string(unquote(value))), " ", "T", 1)
		for _, layout := range []string{time.RFC3339, strftimeZone} {
			if stamp, err := time.Parse(layout, text); err == nil {
				return stamp, nil
			}
		}
	}
	return stamp, fmt.Errorf(`field %q is %.40s; want an RFC 3339 time with its zone, such as "2026-03-01T09:30:00Z"`, r.timeField, value)
}
