// Command crawler crawls web sites and folders, and searches what it found.
// It holds only flags and printing: the work is done by package crawler.
//
// Try it with no network:
//
//	go run ./examples/crawler demo
//
// docs/crawler.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/braid/braid/internal/printable"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Exit statuses.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once, which loses nothing committed.
	context.AfterFunc(ctx, stop)

	db := database(defaultDatabase)
	accepted := false // cobra found the command line in order
	root := &cobra.Command{
		Use:   "crawler",
		Short: "Crawl web sites and folders, search them and check their links",
		Example: `  crawler demo
  crawler crawl https://example.org/docs/
  crawler search connection pool
  crawler check ./public`,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { accepted = true },
	}
	root.PersistentFlags().StringVar((*string)(&db), "db", defaultDatabase, "keep the crawl in this SQLite `FILE`, or at a postgres:// URL")
	root.SetFlagErrorFunc(explainFlag)
	cobra.EnableCommandSorting = false
	root.AddCommand(crawlCommand(&db), checkCommand(), searchCommand(&db), exportCommand(&db), brokenCommand(&db), whyCommand(&db), serveCommand(&db), demoCommand(&db))
	root.SetArgs(args)

	cmd, err := root.ExecuteContextC(ctx)
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)) {
		return exitInterrupted
	} else if err == nil {
		return 0
	}
	message := oneLine(err)
	if _, ok := errors.AsType[usageError](err); ok || !accepted {
		fmt.Fprintf(os.Stderr, "crawler: %s (see '%s --help')\n", message, cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, "crawler:", message)
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFailed
}

// explainFlag says what a flag takes, where pflag would quote a parser's error.
func explainFlag(_ *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		wanted := map[string]string{"int": "a whole number", "duration": "a time with its unit, such as 500ms or 30s", "bool": "no value"}
		if want, ok := wanted[flag.Value.Type()]; ok {
			return usagef("--%s takes %s, not %q", flag.Name, want, invalid.GetValue())
		}
	}
	return usageError{err}
}

// oneLine returns err's message without line breaks, and without the credentials
// of any URL that it repeats from the command line.
func oneLine(err error) string {
	message := strings.NewReplacer("\n\n", ". ", "\n\t", " ", "\n", "; ").Replace(strings.TrimSpace(err.Error()))
	message = regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(message, "://")
	return printable.Line(passwordSetting.ReplaceAllString(message, "password=..."))
}

// noArgs is cobra.NoArgs with a hint at what was probably meant.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%s takes no arguments; name the crawl with --db", cmd.Name())
	}
	return nil
}
