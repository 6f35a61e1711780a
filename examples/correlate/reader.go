package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid/braid/pipeline"
)

const (
	maxLine    = 16 << 20
	maxIgnored = 100
)

type event struct {
	key, input string
	text       json.RawMessage
}

// A reader turns JSON lines into events. It reports bad ones instead of failing
// the run, which would drop the matches under way.
type reader struct {
	keyField, inputField string
	inputs               []string // of the filter
	warnings             io.Writer

	failed  bool
	ignored []string // the other inputs that have been warned of
}

type line struct {
	number int
	text   []byte
	err    error
}

func (r *reader) events(in io.Reader) pipeline.Stream[event] {
	// A read of standard input cannot be interrupted, so it has a goroutine that
	// the pipeline does not wait for.
	lines := make(chan line)
	go scan(in, lines)
	return pipeline.FlatMap(pipeline.FromChan(lines), func(_ context.Context, l line, emit func(event) error) error {
		e, err := r.parse(l)
		switch {
		case err != nil:
			r.failed = true
			fmt.Fprintf(r.warnings, "correlate: line %d: %v\n", l.number, err)
		case slices.Contains(r.inputs, e.input):
			return emit(e)
		case len(r.ignored) < maxIgnored && !slices.Contains(r.ignored, e.input):
			r.ignored = append(r.ignored, e.input)
			fmt.Fprintf(r.warnings, "correlate: line %d: the filter has no input %.80q; ignoring its lines\n", l.number, e.input)
		}
		return nil
	})
}

func scan(in io.Reader, lines chan<- line) {
	defer close(lines)
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLine)
	number := 1
	for ; scanner.Scan(); number++ {
		if text := bytes.TrimSpace(scanner.Bytes()); len(text) > 0 {
			lines <- line{number: number, text: bytes.Clone(text)}
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		lines <- line{number: number, err: fmt.Errorf("longer than %d MiB; reading no further", maxLine>>20)}
	} else if err != nil {
		lines <- line{number: number, err: err}
	}
}

func (r *reader) parse(l line) (e event, err error) {
	switch {
	case l.err != nil:
		return e, l.err
	case !utf8.Valid(l.text):
		return e, errors.New("not UTF-8")
	case l.text[0] != '{':
		return e, errors.New("not a JSON object")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(l.text, &fields); err != nil {
		return e, fmt.Errorf("not one valid JSON object: %w", err)
	}
	e.text = l.text
	if e.input, err = scalar(fields, r.inputField); err == nil && slices.Contains(r.inputs, e.input) {
		e.key, err = scalar(fields, r.keyField)
	}
	return e, err
}

// scalar returns a string, or a number as it is written, so that long ones stay
// exact. A fraction loses its trailing zeros: 17, 17.0 and "17" are one key.
func scalar(fields map[string]json.RawMessage, name string) (string, error) {
	raw, ok := fields[name]
	if !ok {
		return "", fmt.Errorf("no field %q", name)
	}
	if raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' {
		number := string(raw)
		if strings.Contains(number, ".") && !strings.ContainsAny(number, "eE") {
			number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
		}
		return number, nil
	}
	var text string
	if json.Unmarshal(raw, &text) != nil || text == "" {
		return "", fmt.Errorf("field %q is %.40s; want a number or a string that is not empty", name, raw)
	}
	return text, nil
}
