// Correlate finds a pattern in the JSON lines on standard input, separately for
// each key, and prints every match and partial match as a JSON line.
//
//	tail -f events.jsonl | correlate -within 5m 'order + payment'
//	correlate -within 5m -time at -lateness 10s 'order + payment' < events.jsonl
//
// Time is that at which a line is read, or with -time the stamp in it.
// A bad line is reported with its number and skipped, and makes the exit status 1.
// An interrupt ends the input, so the partial matches are still printed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
)

func main() {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, stop) // a second signal kills
	os.Exit(run(interrupted.Done(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run returns the exit status.
func run(stop <-chan struct{}, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var config correlate.Config[string, []byte]
	r := reader{warnings: stderr}
	flags := flag.NewFlagSet("correlate", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&r.keyField, "key", "id", "the `field` that says which events belong together")
	flags.StringVar(&r.inputField, "input", "type", "the `field` that names an event's input in the filter")
	flags.StringVar(&r.timeField, "time", "", "the `field` with an event's RFC 3339 time (default the time at which it is read)")
	flags.DurationVar(&config.Lateness, "lateness", 0, "how far out of order the times of -time may be (default not at all)")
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
	case config.Within < 0 || config.Gap < 0 || config.Lateness < 0 || config.MaxKeys < 1:
		fmt.Fprintln(stderr, "correlate: -within, -gap and -lateness cannot be negative, and -max-keys must be positive")
		return 2
	case config.Lateness > 0 && r.timeField == "":
		fmt.Fprintln(stderr, "correlate: -lateness needs -time")
		return 2
	}
	var err error
	if config.Filter, err = correlate.Parse(flags.Arg(0)); err != nil {
		fmt.Fprintln(stderr, err)
		return 2
	}
	r.inputs = config.Filter.Inputs()

	source := correlate.NewTagged(r.inputs, r.events(stdin), func(e event) (key, input string) { return e.key, e.input })
	if r.timeField != "" {
		source.At(func(e event) time.Time { return e.stamp })
	}
	config.OnMatch = newReporter(config.Filter, source).report
	config.OnPartial = config.OnMatch
	if err = write(stdout, pipeline.Until(correlate.Stage(config, source), stop)); err != nil {
		fmt.Fprintln(stderr, "correlate:", err)
	}
	if err != nil || r.failed {
		return 1
	}
	return 0
}
