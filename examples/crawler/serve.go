package main

import (
	"errors"
	"net"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/web"
)

func serveCommand(db *database) *cobra.Command {
	var addr string
	var origins []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Show the search, the crawl and its broken links in a browser",
		Args:  noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var opts web.Options
			for _, typed := range origins {
				origin, err := web.ParseOrigin(typed)
				if err != nil {
					return usagef("--allow-origin: %w", err)
				}
				opts.AllowOrigins = append(opts.AllowOrigins, origin)
			}
			return db.read(cmd.Context(), func(st store.Reader) error {
				listener, err := listen(addr)
				if err != nil {
					return err
				}
				note("Serving %v at http://%s/", *db, listener.Addr())
				return web.Serve(cmd.Context(), listener, web.Handler(st, opts))
			})
		},
	}
	cmd.Flags().StringVar(&addr, "addr", web.DefaultAddr, "listen on this `HOST:PORT`")
	cmd.Flags().StringSliceVar(&origins, "allow-origin", nil, "let the pages of this `ORIGIN`, as in https://example.org, read /search.json (repeatable)")
	return cmd
}

func listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, usagef("%q is not an address like %s", addr, web.DefaultAddr)
	}
	return listener, err
}
