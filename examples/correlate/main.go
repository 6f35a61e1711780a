// Correlate finds a pattern in the JSON lines on standard input, separately for
// each key, and prints every match and partial match as a JSON line.
//
//	correlate -within 5m 'order + payment' < events.jsonl
//
// A bad line is reported with its number and skipped, and makes the exit status 1.
// An interrupt ends the input, so the partial matches are still printed.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

func main() {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, stop) // a second signal kills
	os.Exit(run(interrupted.Done(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

type report struct {
	Key     string                       `json:"key"`
	Outcome string                       `json:"outcome"`
	Labels  []string                     `json:"labels,omitempty"`
	Events  map[string][]json.RawMessage `json:"events"`
}

// run returns the exit status.
func run(stop <-chan struct{}, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var config correlate.Config[string, report]
	r := reader{warnings: stderr}
	flags := flag.NewFlagSet("correlate", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&r.keyField, "key", "id", "the `field` that says which events belong together")
	flags.StringVar(&r.inputField, "input", "type", "the `field` that names an event's input in the filter")
	flags.DurationVar(&config.Within, "within", 0, "the time allowed for a whole match (default no limit)")
	flags.DurationVar(&config.Gap, "gap", 0, "the time allowed between steps (default no limit)")
	flags.IntVar(&config.MaxKeys, "max-keys", 1<<20, "how many keys may be waiting")
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: correlate [flags] FILTER < events.jsonl")
		flags.PrintDefaults()
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() != 1:
		flags.Usage()
		return 2
	case config.Within < 0 || config.Gap < 0 || config.MaxKeys < 1:
		fmt.Fprintln(stderr, "correlate: -within and -gap cannot be negative, and -max-keys must be positive")
		return 2
	}
	var err error
	if config.Filter, err = correlate.Parse(flags.Arg(0)); err != nil {
		fmt.Fprintln(stderr, err)
		return 2
	}
	r.inputs = config.Filter.Inputs()

	out := json.NewEncoder(stdout)
	out.SetEscapeHTML(false)
	err = pipeline.Until(reports(config, r.events(stdin)), stop).
		Each(context.Background(), func(_ context.Context, r report) error { return out.Encode(r) })
	if err != nil {
		fmt.Fprintln(stderr, "correlate:", err)
	}
	if err != nil || r.failed {
		return 1
	}
	return 0
}

func reports(config correlate.Config[string, report], events pipeline.Stream[event]) pipeline.Stream[report] {
	inputs, labels := config.Filter.Inputs(), config.Filter.Labels()
	source := correlate.NewTagged(inputs, events, func(e event) (key, input string) { return e.key, e.input })
	config.OnMatch = func(_ context.Context, m *correlate.Match[string], emit func(report) error) error {
		r := report{Key: m.Key, Outcome: m.Outcome.String(), Events: map[string][]json.RawMessage{}}
		for _, label := range labels {
			if m.Is(label) {
				r.Labels = append(r.Labels, label)
			}
		}
		for _, input := range inputs {
			for _, e := range source.Events(m, input) {
				r.Events[input] = append(r.Events[input], e.text)
			}
		}
		return emit(r)
	}
	config.OnPartial = config.OnMatch
	return correlate.Stage(config, source)
}
