package main

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// gracePeriod is how long requests in flight may take after an interrupt.
const gracePeriod = 2 * time.Second

func crawlCommand(db *database) *cobra.Command {
	var f crawlFlags
	cmd := &cobra.Command{
		Use:   "crawl [URL|FOLDER ...]",
		Short: "Crawl sites or folders and index their pages",
		Long: `Crawl sites or folders and index their pages.

A crawl stays on each seed's origin and under its directory, and obeys robots.txt.
It can be interrupted at any time: the same command resumes it.`,
		Example: `  crawler crawl https://example.org/docs/
  crawler crawl ./public --check-external --no-index
  crawler crawl --seeds sites.txt --max-depth 3 --watch 127.0.0.1:8080
  crawler crawl --refresh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.config(cmd, args)
			if err != nil {
				return err
			}
			tuneCollector(config)
			status, err := crawl(cmd.Context(), *db, config, f.watch, f.verbose)
			if err == nil {
				printHints(*db, config, status, cmd.Context().Err() != nil)
			}
			return err
		},
	}
	f.register(cmd)
	return cmd
}

// crawl runs a crawl, showing its progress and then its summary. The end of ctx
// stops it early, which is no error.
func crawl(ctx context.Context, db database, config crawler.Config, watch string, verbose bool) (status crawler.Status, err error) {
	display := newProgress(os.Stderr)
	if verbose {
		config.OnPage = func(_ context.Context, page store.Page) error {
			display.log(describePage(page))
			return nil
		}
	}
	c, err := crawler.New(config)
	if err != nil {
		return status, usageError{err}
	}
	var listener net.Listener
	if watch != "" { // first, so that a bad address leaves no store behind
		if listener, err = listen(watch); err != nil {
			return status, err
		}
		defer listener.Close()
	}
	noSeeds := usagef("name a URL or a folder: %v has no crawl to resume", db)
	st, err := db.open(ctx, len(config.Seeds) > 0)
	if errors.Is(err, store.ErrNotFound) && len(config.Seeds) == 0 {
		return status, noSeeds
	} else if err != nil {
		return status, err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	reportOutages(st, display.log)
	if listener != nil {
		stop := startWatching(ctx, listener, st, c)
		defer func() { err = errors.Join(err, stop()) }()
	}

	running, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() {
		c.Stop()
		time.AfterFunc(gracePeriod, abort)
	})()
	hide := display.show(c.Status)
	err = c.Run(running, st)
	hide()
	if errors.Is(err, crawler.ErrNoSeeds) {
		return status, noSeeds
	} else if err != nil && running.Err() == nil {
		return status, err
	}
	status = c.Status()
	printSummary(db, status, ctx.Err() != nil)
	return status, nil
}
