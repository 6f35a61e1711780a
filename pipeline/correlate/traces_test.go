package correlate_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline/correlate"
)

// A definition is a correlator of testdata/traces.json, which explains its format.
type definition struct {
	Name, Filter string
	Initial      []action
	Cases        []struct {
		When string
		Do   []action
	}
	Traces []struct {
		Name   string
		Events []string
		Want   []output
	}
}

type action struct {
	Op, Input, Type string
	Fields          map[string]string
	Labels          []string
}

type output struct {
	After, Data int
	Input, New  string
	Fields      map[string]int // null reads as zero, which no event is
}

// holds evaluates a guard. Those in the file have no parentheses.
func holds(guard string, t *correlate.Trigger[int]) bool {
	return slices.ContainsFunc(strings.Split(guard, " | "), func(term string) bool {
		return !slices.ContainsFunc(strings.Split(term, " & "), func(factor string) bool {
			label, negated := strings.CutPrefix(factor, "!")
			return (label == "true" || t.Is(label)) == negated
		})
	})
}

func (d definition) run(events []string) []output {
	outputs, position := []output{}, 0
	perform := func(a action, t *correlate.Trigger[int]) {
		switch a.Op {
		case "push":
			if event, ok := t.Event(a.Input); ok {
				outputs = append(outputs, output{After: position, Input: a.Input, Data: event})
			}
		case "new":
			fields := map[string]int{}
			for field, input := range a.Fields {
				fields[field] = payload(t, input)
			}
			outputs = append(outputs, output{After: position, New: a.Type, Fields: fields})
		}
		for _, label := range a.Labels {
			map[string]func(string){"abort": t.Abort, "revive": t.Revive, "toggle": t.Toggle}[a.Op](label)
		}
	}
	m := correlate.NewMachine(correlate.MustParse(d.Filter), func(t *correlate.Trigger[int]) {
		for _, c := range d.Cases {
			for _, a := range c.Do {
				if holds(c.When, t) {
					perform(a, t)
				}
			}
		}
	})
	for _, a := range d.Initial {
		for _, label := range a.Labels {
			m.Abort(label)
		}
	}
	for _, input := range events {
		position++
		m.Offer(input, position)
	}
	return outputs
}

func TestRecordedTraces(t *testing.T) {
	data, err := os.ReadFile("testdata/traces.json")
	require.NoError(t, err)
	var file struct{ Examples []definition }
	require.NoError(t, json.Unmarshal(data, &file))
	require.NotEmpty(t, file.Examples)
	for _, d := range file.Examples {
		for _, trace := range d.Traces {
			assert.Equal(t, trace.Want, d.run(trace.Events), "%s: %s", d.Name, trace.Name)
		}
	}
}
