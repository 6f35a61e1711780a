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
			ctx := cmd.Context()
			return crawlJob{db: *db, config: config, watch: f.watch, verbose: f.verbose}.run(ctx, func(st store.Reader, status crawler.Status) error {
				broken, err := printSummary(ctx, *db, st, status)
				if err == nil && ctx.Err() == nil {
					printHints(*db, config, status, broken)
				}
				return err
			})
		},
	}
	f.register(cmd)
	return cmd
}

// A crawlJob is a crawl as a command runs it.
type crawlJob struct {
	db      database
	store   store.Store // if not nil, it takes the place of db, and is left open
	config  crawler.Config
	watch   string // the address for the browser pages, if any
	verbose bool
}

// run crawls and shows the progress. The end of ctx stops it early, which is no
// error. Unless the crawl fails, run then calls report, while the store is still
// open and before it waits for anyone who is watching.
func (j crawlJob) run(ctx context.Context, report func(store.Reader, crawler.Status) error) (err error) {
	display := newProgress(os.Stderr)
	if j.verbose {
		j.config.OnCommit = func(page store.Page) { display.log(describePage(page)) }
	}
	c, err := crawler.New(j.config)
	if err != nil {
		return usageError{err}
	}
	var listener net.Listener
	if j.watch != "" { // first, so that a bad address leaves no store behind
		if listener, err = listen(j.watch); err != nil {
			return err
		}
		defer listener.Close()
	}
	noSeeds := usagef("name a URL or a folder: %v has no crawl to resume", j.db)
	st := j.store
	if st == nil {
		st, err = j.db.open(ctx, len(j.config.Seeds) > 0)
		if errors.Is(err, store.ErrNotFound) && len(j.config.Seeds) == 0 {
			return noSeeds
		} else if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, st.Close()) }()
	}
	reportOutages(st, display.log)
	var pages *watchServer
	if listener != nil {
		pages = startWatching(ctx, listener, st, c)
		defer func() { err = errors.Join(err, pages.stop()) }()
	}

	hide := display.show(c.Status)
	err = runUntil(ctx, c, st)
	hide()
	switch {
	case errors.Is(err, crawler.ErrNoSeeds):
		return noSeeds
	case errors.Is(err, store.ErrBusy):
		return err
	case err == nil:
		err = report(st, c.Status())
	}
	if pages != nil {
		pages.keepServing(ctx, err)
	}
	return err
}

// runUntil runs c, and stops it gracefully when ctx ends.
func runUntil(ctx context.Context, c *crawler.Crawler, st store.Store) error {
	running, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() {
		c.Stop()
		time.AfterFunc(gracePeriod, abort)
	})()
	if err := c.Run(running, st); running.Err() == nil {
		return err
	}
	return nil
}
