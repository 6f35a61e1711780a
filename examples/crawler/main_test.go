package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemoCrawlsAndSearchesAndLeavesNothing(t *testing.T) {
	sh := newShell(t)
	p := sh.run(0, "demo")
	for _, want := range []string{"Circular pipelines", "[deadlock]", "[Stabilization]", "[通信]", "barriers.html"} {
		assert.Contains(t, p.stdout.String(), want)
	}
	assert.NotContains(t, p.stdout.String(), "Dining philosophers")
	assert.Contains(t, p.stderr.String(), "8 ok, 1 redirect, 1 broken, 1 blocked")
	left, err := os.ReadDir(sh.dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestACrawlCanBeSearchedExportedAndChecked(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{
		"/":  "<title>=Home\x1b]0;x\a</title>shared c++ <a href=a#x></a><a href=gone></a><a href=http://elsewhere.invalid/></a>",
		"/a": "<title>A</title>shared apple <a href=gone></a>",
	}))
	p := sh.run(0, "crawl", origin)
	assert.Empty(t, p.stdout.String())
	assert.Contains(t, p.stderr.String(), "crawl.db holds 2 ok, 1 broken.")
	assert.NotContains(t, p.stderr.String(), "\x1b")

	records := sh.objects(0, "export")
	require.Len(t, records, 3)
	assert.Subset(t, records[origin+"/a"], object{"status": 200.0, "outcome": "ok", "title": "A", "text": "shared apple"})
	assert.Equal(t, []any{origin + "/a", origin + "/gone", "http://elsewhere.invalid/"}, records[origin+"/"]["links"])
	assert.Contains(t, sh.run(0, "export", "--format", "csv").stdout.String(), ",'=Home ]0;x,")

	hits := sh.objects(0, "--db=crawl.db", "search", "shared", "-c++", "--limit", "5", "--json")
	require.Len(t, hits, 1)
	assert.Subset(t, hits[origin+"/a"], object{"title": "A", "snippet": "shared apple"})
	assert.Contains(t, hits[origin+"/a"], "score")
	assert.Equal(t, "No hits.\n", sh.run(0, "search", "--", "--json", `"`).stderr.String())

	broken := sh.objects(1, "broken", "--json")
	require.Len(t, broken, 1)
	assert.Subset(t, broken[origin+"/gone"], object{"status": 404.0, "referrers": []any{origin + "/", origin + "/a"}})
	assert.NotEmpty(t, broken[origin+"/gone"]["error"])
}

func TestAFolderIsCrawledAndRefreshed(t *testing.T) {
	sh := newShell(t)
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(sh.dir, name), []byte(text), 0o600))
	}
	write("a.html", "<title>A</title>before")
	sh.run(0, "crawl", ".")
	sh.run(0, "broken")

	write("a.html", "<title>A</title>afterwards <a href=/unlinked.html></a><a href=/gone.html></a>")
	write("unlinked.html", "<title>B</title>afterwards")
	sh.run(0, "crawl", "--refresh")
	assert.Len(t, sh.objects(0, "search", "--json", "afterwards"), 2)
	broken := slices.Collect(maps.Keys(sh.objects(1, "broken", "--json")))
	require.Len(t, broken, 1)
	assert.Contains(t, broken[0], filepath.Base(sh.dir)+"/gone.html")
}

func TestFlagsReachTheCrawlAndSecretsNothingElse(t *testing.T) {
	sh := newShell(t)
	site := pages(map[string]string{"/d/": "text <a href=/a></a><a href=/no></a>", "/a": "<a href=b></a>"})
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, "tester/1 secret, 1 secret2", r.UserAgent()+" "+r.Header.Get("X-Key")+" "+password)
		site(w, r)
	})
	p := sh.command("crawl", "--seeds", "-", "--header", "X-Key: secret, 1", "--user-agent", "tester/1", "--verbose",
		"--whole-site", "--exclude", "/no$", "--max-depth", "1", "--no-index")
	p.Stdin = strings.NewReader("\ufeff# ours\r\n" + strings.Replace(origin, "//", "//ann:secret2@", 1) + "/d/\r\n")
	assert.NotContains(t, sh.expect(0, p).stderr.String(), "secret")
	assert.Contains(t, p.stderr.String(), "run again with a higher")

	got := map[string]string{}
	for u, record := range sh.objects(0, "export") {
		got[strings.TrimPrefix(u, origin)] = fmt.Sprint(record["outcome"], record["text"])
	}
	assert.Equal(t, map[string]string{"/d/": "ok", "/a": "ok", "/b": "skipped"}, got)
	stored, err := os.ReadFile(filepath.Join(sh.dir, "crawl.db"))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "secret")
}

func TestAMistakeGetsOneLineAndAStatus(t *testing.T) {
	sh := newShell(t)
	require.NoError(t, os.WriteFile(filepath.Join(sh.dir, "list"), []byte("a.invalid\nftp://b.invalid\n"), 0o600))
	origin := sh.serve(pages(nil))
	for _, c := range []struct {
		status      int
		line, cause string
	}{
		{2, "crawll", "crawl"},
		{2, "postgres://ann:secret@h/", "unknown command"},
		{2, "crawl", "name a URL"},
		{2, "crawl --nonsense", "--nonsense"},
		{2, "crawl http://ann:secret@[", "bad seed"},
		{2, "crawl --seeds list", "list: line 2"},
		{2, "crawl --workers 0 " + origin, "--workers"},
		{2, "crawl --per-host -1 " + origin, "--per-host must be above zero"},
		{2, "crawl --max-pages many " + origin, `--max-pages takes a whole number, not "many"`},
		{2, "crawl --timeout 5 " + origin, "--timeout takes a time with its unit"},
		{2, "crawl --watch nonsense " + origin, "not an address"},
		{2, "crawl list", "--seeds"},
		{2, "search --force", "put -- before"},
		{2, "crawl --header secret " + origin, "--header"},
		{2, "crawl --include ( " + origin, "--include"},
		{2, "search", "query"},
		{2, "export --format xml", "xml"},
		{2, "export postgres://ann:secret@h/", "--db"},
		{2, "export --db mysql://ann:secret@h/", "--db"},
		{1, "search word", "crawl.db"},
		{1, "export --db list", "not a crawl store"},
		{1, "crawl --db other.db " + origin, "404"},
	} {
		p := sh.run(c.status, strings.Fields(c.line)...)
		assert.Regexp(t, "^crawler: [^\n]*\n$", p.stderr.String(), c.line)
		assert.Contains(t, p.stderr.String(), c.cause, c.line)
		assert.NotContains(t, p.stderr.String(), "secret", c.line)
		assert.Empty(t, p.stdout.String(), c.line)
	}
	assert.NoFileExists(t, filepath.Join(sh.dir, "crawl.db"))
}

func TestAStoppedCrawlResumesWithNothingLostOrRepeated(t *testing.T) {
	for signal, status := range map[os.Signal]int{os.Interrupt: exitInterrupted, os.Kill: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			if runtime.GOOS == "windows" {
				t.Skip("Windows has no signals")
			}
			sh := newShell(t)
			// In a chain of pages, a request proves that all before it are committed.
			const length, stopAt = 12, 6
			reached, resume := make(chan struct{}), make(chan struct{})
			var mu sync.Mutex
			requests := map[int]int{}
			origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
				n, err := strconv.Atoi(r.URL.Path[1:])
				if err != nil {
					http.NotFound(w, r)
					return
				}
				mu.Lock()
				requests[n]++
				stop := n == stopAt && requests[n] == 1
				mu.Unlock()
				if stop {
					close(reached)
					select {
					case <-resume:
					case <-r.Context().Done():
					}
				}
				fmt.Fprintf(w, "<p>page %d <a href=%d></a>", n, (n+1)%length)
			})
			defer close(resume)

			first := sh.command("crawl", origin+"/0")
			require.NoError(t, first.Start())
			<-reached
			assert.Contains(t, sh.run(1, "crawl", origin+"/0").stderr.String(), "another crawl")
			assert.Len(t, sh.objects(0, "search", "--json", "page"), stopAt)
			require.NoError(t, first.Process.Signal(signal))
			sh.expect(status, first)

			sh.run(0, "crawl", origin+"/0")
			assert.Len(t, sh.objects(0, "export"), length)
			assert.Len(t, sh.objects(0, "search", "--json", "--limit=99", "page"), length)
			mu.Lock()
			defer mu.Unlock()
			delete(requests, stopAt)
			assert.Equal(t, slices.Repeat([]int{1}, length-1), slices.Collect(maps.Values(requests)))
		})
	}
}

func TestTheBrowserPagesAreServedDuringAndAfterACrawl(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no signals")
	}
	sh := newShell(t)
	// start runs a command, and returns the URL in its first line.
	start := func(args ...string) (*process, string) {
		p := sh.command(args...)
		p.Stderr = nil
		stderr, err := p.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, p.Start())
		line, err := bufio.NewReader(stderr).ReadString('\n')
		require.NoError(t, err)
		return p, strings.TrimSpace(line[strings.LastIndexByte(line, ' '):])
	}
	get := func(u string) string {
		resp, err := http.Get(u)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, resp.StatusCode)
		return string(body)
	}
	watched, site := make(chan struct{}), pages(map[string]string{"/": "<title>Orchard</title>apple"})
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-watched:
			site(w, r)
		case <-r.Context().Done():
		}
	})

	crawl, u := start("crawl", "--watch", "127.0.0.1:0", origin)
	assert.Contains(t, get(u), "<html")
	close(watched)
	sh.expect(0, crawl)

	server, u := start("serve", "--addr", "127.0.0.1:0")
	assert.Contains(t, get(u+"?q=apple"), "Orchard")
	require.NoError(t, server.Process.Signal(os.Interrupt))
	sh.expect(exitInterrupted, server)
}
