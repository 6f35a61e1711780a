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

func listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, usagef("%q is not an address like %s", addr, web.DefaultAddr)
	}
	return listener, err
}
