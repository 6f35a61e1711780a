package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/store"
)

func exportCommand(db *database) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print every page's status, title, text and links",
		Example: "  crawler export --format csv > pages.csv",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := export.JSONL
			if format == "csv" {
				write = export.CSV
			} else if format != "jsonl" {
				return usagef("--format is jsonl or csv, not %q", format)
			}
			return db.read(cmd.Context(), func(st store.Reader) error {
				return write(os.Stdout, st.Pages(cmd.Context(), store.Filter{}))
			})
		},
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "`jsonl` or csv")
	return cmd
}
