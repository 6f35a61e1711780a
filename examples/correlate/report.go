package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

// A reporter describes matches as JSON lines. It joins the events' text as it is,
// which package json would parse again. Names in a filter need no escaping.
type reporter struct {
	source         *correlate.Tagged[string, event]
	inputs, labels []string
	line           []byte
}

func newReporter(f *correlate.Filter, source *correlate.Tagged[string, event]) *reporter {
	return &reporter{source: source, inputs: slices.Sorted(slices.Values(f.Inputs())), labels: f.Labels()}
}

func (r *reporter) report(_ context.Context, m *correlate.Match[string], emit func([]byte) error) error {
	r.line = r.line[:0]
	r.add(`{"key":`, quote(m.Key), `,"outcome":"`, m.Outcome.String(), `"`)
	if labels := slices.DeleteFunc(slices.Clone(r.labels), func(label string) bool { return !m.Is(label) }); len(labels) > 0 {
		r.add(`,"labels":["`, strings.Join(labels, `","`), `"]`)
	}
	r.add(`,"events":{`)
	for _, input := range r.inputs {
		if events := r.source.Events(m, input); len(events) > 0 {
			r.add(`"`, input, `":[`)
			for _, e := range events {
				r.line = append(append(r.line, e.text...), ',')
			}
			r.close("],")
		}
	}
	r.close("}}\n")
	return emit(bytes.Clone(r.line))
}

func (r *reporter) add(parts ...string) {
	for _, part := range parts {
		r.line = append(r.line, part...)
	}
}

// close ends a list, without the comma after its last element.
func (r *reporter) close(end string) {
	r.line = append(bytes.TrimSuffix(r.line, []byte(",")), end...)
}

// quote returns text as a JSON string, leaving <, > and & as they are.
func quote(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c == '"' || c == '\\' }) {
		return `"` + text + `"`
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // neither a string nor a Builder can fail
	return strings.TrimSuffix(quoted.String(), "\n")
}

// write spends one system call on many lines, and delays none by more than a millisecond.
func write(out io.Writer, lines pipeline.Stream[[]byte]) error {
	return pipeline.Batch(lines, 256, time.Millisecond).Each(context.Background(), func(_ context.Context, batch [][]byte) error {
		_, err := out.Write(bytes.Join(batch, nil))
		return err
	})
}
