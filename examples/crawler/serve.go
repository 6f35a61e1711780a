package main

import (
	"context"
	"errors"
	"net"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/web"
)

func serveCommand(db *database) *cobra.Command {
	var addr string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Search the crawl in a browser",
		Args:  noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return db.read(cmd.Context(), func(st store.Reader) error {
				listener, err := listen(addr)
				if err != nil {
					return err
				}
				note("Serving %v at http://%s/", *db, listener.Addr())
				return web.Serve(cmd.Context(), listener, web.Handler(st, web.Options{}))
			})
		},
	}
	cmd.Flags().StringVar(&addr, "addr", web.DefaultAddr, "listen on this `HOST:PORT`")
	return cmd
}

// startWatching serves the pages of a running crawl until stop is called.
func startWatching(ctx context.Context, listener net.Listener, st store.Reader, c *crawler.Crawler) (stop func() error) {
	note("Watch the crawl at http://%s/crawl", listener.Addr())
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- web.Serve(ctx, listener, web.Handler(st, web.Options{Status: c.Status})) }()
	return func() error {
		cancel()
		return <-served
	}
}

func listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, usagef("%q is not an address like %s", addr, web.DefaultAddr)
	}
	return listener, err
}
