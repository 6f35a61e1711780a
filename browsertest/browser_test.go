// Package browsertest drives the crawler's web pages in headless Chromium. It is
// a module of its own, so that the driver is no dependency of the library.
package browsertest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/web"
)

// patience is how long a test waits for something that should happen.
const patience = time.Minute

// A browser is one tab. Its methods fail the test on any error.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// startBrowser skips the test if there is no Chromium, except in CI.
func startBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("these tests need chromium on the PATH")
	}
	require.NoError(t, err)
	// The defaults turn off background networking, and the sandbox only for root.
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return browser{t, ctx}
}

// newTab opens a tab for t. Anything on its console, such as an exception, a
// missing file or a breach of the security policy, fails t.
func (b browser) newTab(t *testing.T) browser {
	ctx, cancel := chromedp.NewContext(b.ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil {
				t.Errorf("console: %v", message)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	return browser{t, ctx}
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return value
}

func command[P, R any](b browser, cmd cdp.Command[P, R], params P) {
	b.t.Helper()
	run(b, func(ctx context.Context, target *chromedp.Target) (R, error) {
		return cdp.Call(ctx, target, cmd, params)
	})
}

func (b browser) open(url string)  { b.t.Helper(); run(b, chromedp.Navigate(url)) }
func (b browser) press(key string) { b.t.Helper(); run(b, chromedp.KeyEvent(key)) }

func eval[T any](b browser, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script))
}

// await waits until the first element that matches selector contains text.
func (b browser) await(selector, text string) {
	b.t.Helper()
	quoted, err := json.Marshal(selector)
	require.NoError(b.t, err)
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		// This fails while a new page is loading.
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector(`+string(quoted)+`).textContent`))
		assert.NoError(t, err)
		assert.Contains(t, got, text)
	}, patience, 20*time.Millisecond, selector)
}

// look sets the size of the window and the colour scheme.
func (b browser) look(width, height int64, scheme string) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height, chromedp.EmulateScale(1.5)))
	command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

func (b browser) photograph(path string) {
	b.t.Helper()
	require.NoError(b.t, os.WriteFile(path, run(b, chromedp.CaptureScreenshot()), 0o600))
}

// watchCrawl starts a crawl, and serves its pages under a prefix at the URL that
// it returns. Both run until the test ends, if the crawl has that much to do.
func watchCrawl(t *testing.T, config crawler.Config) (url string) {
	t.Helper()
	st, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	c, err := crawler.New(config)
	require.NoError(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/team/docs/", http.StripPrefix("/team/docs", web.Handler(st, web.Options{Status: c.Status})))

	crawled, served := make(chan error), make(chan error)
	go func() { crawled <- c.Run(t.Context(), st) }()
	go func() { served <- web.Serve(t.Context(), l, mux) }()
	t.Cleanup(func() {
		if err := <-crawled; err != nil {
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.NoError(t, <-served)
		assert.NoError(t, st.Close())
	})
	return "http://" + l.Addr().String() + "/team/docs/"
}
