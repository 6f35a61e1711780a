// Poller watches URLs and prints a line whenever the status of one changes,
// until Ctrl-C. Its stages are plain CSP processes.
//
//	go run ./examples/poller [-every 5s] URL...
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/braid/braid/pipeline"
)

type status struct{ url, text string }

func main() {
	every := flag.Duration("every", 5*time.Second, "time between polls")
	flag.Parse()
	if flag.NArg() == 0 || *every <= 0 {
		log.Fatal("usage: poller [-every 5s] URL...")
	}
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt)
	defer restore()
	if err := watch(ctx, os.Stdout, flag.Args(), *every); ctx.Err() == nil {
		log.Fatal(err)
	}
}

func watch(ctx context.Context, out io.Writer, urls []string, every time.Duration) error {
	due := pipeline.From(func(ctx context.Context, emit func(string) error) error {
		for tick := time.Tick(every); ; {
			for _, url := range urls {
				if err := emit(url); err != nil {
					return err
				}
			}
			select {
			case <-tick:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	statuses := pipeline.Through(due, poll, pipeline.Workers(4), pipeline.Capacity(1))
	return pipeline.Through(statuses, changes).Each(ctx, func(_ context.Context, s status) error {
		_, err := fmt.Fprintf(out, "%s %s\n", s.url, s.text)
		return err
	})
}

func poll(ctx context.Context, urls <-chan string, statuses chan<- status) error {
	client := &http.Client{Timeout: 10 * time.Second}
	for url := range urls {
		req, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			statuses <- status{url, "no answer"}
			continue
		}
		resp.Body.Close()
		statuses <- status{url, fmt.Sprint(resp.StatusCode)}
	}
	return nil
}

// changes owns the map, so the map needs no lock.
func changes(_ context.Context, in <-chan status, out chan<- status) error {
	latest := map[string]string{}
	for s := range in {
		if latest[s.url] != s.text {
			latest[s.url] = s.text
			out <- s
		}
	}
	return nil
}
