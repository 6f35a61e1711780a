package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/braid/braid/internal/printable"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// A painter styles text for a terminal, or if false leaves it unstyled.
type painter bool

func painterFor(f *os.File) painter { return painter(isTerminal(f) && os.Getenv("NO_COLOR") == "") }

// Styles, as ANSI parameters.
const (
	bold      = "1"
	red       = "31"
	cyan      = "36"
	highlight = "1;33"
)

// paint also removes any control characters that text brings along.
func (p painter) paint(style, text string) string {
	if text = printable.Line(text); !p {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[m"
}

// printJSON writes one object a line.
func printJSON[T any](w io.Writer, values []T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

func perSecond(n int, d time.Duration) float64 {
	return float64(n) / max(d, time.Microsecond).Seconds()
}

func formatBytes(n int64) string {
	switch {
	case n < 1e3:
		return fmt.Sprintf("%d B", n)
	case n < 1e6:
		return fmt.Sprintf("%.0f kB", float64(n)/1e3)
	case n < 1e9:
		return fmt.Sprintf("%.1f MB", float64(n)/1e6)
	}
	return fmt.Sprintf("%.2f GB", float64(n)/1e9)
}
