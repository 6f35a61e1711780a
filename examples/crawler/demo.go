package main

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

//go:embed site
var demoFiles embed.FS

var demoQueries = []string{`deadlock -philosophers`, `"bounded buffer"`, `stabili*`, `通信`}

func demoCommand(db *database) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Crawl and search a small built-in site, with no network",
		Long: `Serve a small built-in site on loopback, crawl it and search it.
The crawl is thrown away, unless --db says where to keep it.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, db := cmd.Context(), *db
			if !cmd.Flag("db").Changed {
				dir, err := os.MkdirTemp("", "crawler-demo")
				if err != nil {
					return err
				}
				defer os.RemoveAll(dir) //nolint:errcheck // the system clears what is left
				db = database(filepath.Join(dir, "demo.db"))
			}
			site, err := fs.Sub(demoFiles, "site")
			if err != nil {
				return err
			}
			server := httptest.NewServer(http.FileServerFS(site))
			defer server.Close()

			p := painterFor(os.Stdout)
			step := func(format string, args ...any) {
				fmt.Printf("\n%s\n", p.paint(highlight, "$ crawler "+fmt.Sprintf(format, args...)))
			}
			fmt.Println("Serving a small site at", server.URL)
			step("crawl --verbose %s", server.URL)
			job := crawlJob{db: db, config: crawler.Config{Seeds: []string{server.URL}}, verbose: true}
			return job.run(ctx, func(st store.Reader, status crawler.Status) error {
				if _, err := printSummary(ctx, db, st, status); err != nil {
					return err
				}
				for _, query := range demoQueries {
					step("search '%s'", query)
					results, err := st.Search(ctx, search.Request{Query: query})
					if err != nil {
						return err
					}
					if err := printHits(results, 0); err != nil {
						return err
					}
				}
				step("broken")
				links, err := store.ReportLinks(ctx, st)
				if err != nil {
					return err
				}
				defer fmt.Println("\nNow try a site or a folder of your own: crawler crawl URL")
				return printBroken(links)
			})
		},
	}
}
