// Package browsertest drives the crawler command's pages in headless Chromium. It
// is a module of its own, so that the driver is no dependency of the library.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
// missing file or a breach of the security policy, fails t, unless it contains
// one of the expected strings.
func (b browser) newTab(t *testing.T, expected ...string) browser {
	ctx, cancel := chromedp.NewContext(b.ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			text := fmt.Sprint(message)
			if err == nil && !slices.ContainsFunc(expected, func(part string) bool { return strings.Contains(text, part) }) {
				t.Errorf("console: %s", text)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	tab := browser{t, ctx}
	command(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}) // tests run side by side
	return tab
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

func (b browser) open(url string) { b.t.Helper(); run(b, chromedp.Navigate(url)) }

// press sends keys as a keyboard does. chromedp.KeyEvent would type a character
// even if the page prevents that.
func (b browser) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		for _, event := range kb.Encode(key) {
			if event.Type == input.DispatchKeyEventTypeKeyDown {
				event.Type = input.DispatchKeyEventTypeRawKeyDown
			}
			command(b, input.DispatchKeyEvent, *event)
		}
	}
}

func (b browser) back() { b.t.Helper(); eval[bool](b, `setTimeout(() => history.back()), true`) }

func (b browser) click(selector string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) withoutScripts() browser {
	b.t.Helper()
	command(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	return b
}

func eval[T any](b browser, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script))
}

// await waits until the first visible element that matches selector contains text.
func (b browser) await(selector, text string) {
	b.t.Helper()
	quoted, err := json.Marshal(selector)
	require.NoError(b.t, err)
	b.poll(`[...document.querySelectorAll(`+string(quoted)+`)].filter((e) => e.checkVisibility()).map((e) => e.innerText ?? e.textContent)[0]`,
		func(t *assert.CollectT, got string) { assert.Contains(t, got, text) })
}

// awaitValue waits until a script gives want.
func (b browser) awaitValue(script, want string) {
	b.t.Helper()
	b.poll(script, func(t *assert.CollectT, got string) { assert.Equal(t, want, got) })
}

func (b browser) poll(script string, check func(*assert.CollectT, string)) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
		require.NoError(t, err) // as while a new page is loading
		check(t, got)
	}, patience, 40*time.Millisecond, script)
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
