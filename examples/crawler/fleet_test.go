//go:build unix

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

const fleetDelay = 200 * time.Millisecond

// An archive is some hosts whose numbered pages go on until the test ends them.
// It notes which worker asks for what.
type archive struct {
	shell
	origins []string

	mu       sync.Mutex
	reached  map[string]int // by origin, the highest page that has been linked to
	ended    bool           // no higher one will be
	requests []request
}

type request struct {
	at           time.Time
	origin, from string
}

func (sh shell) archive(hosts int) *archive {
	a := &archive{shell: sh, reached: map[string]int{}}
	for range hosts {
		a.origins = append(a.origins, sh.serve(a.servePage))
	}
	return a
}

func (a *archive) servePage(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	page, err := strconv.Atoi(r.URL.Path[1:])
	origin := "http://" + r.Host
	a.requests = append(a.requests, request{time.Now(), origin, r.UserAgent()})
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprintf(w, `<a href="0">first</a> of %s%s`, r.Host, r.URL.Path)
	if !a.ended {
		a.reached[origin] = max(a.reached[origin], page+1)
	}
	if page < a.reached[origin] {
		fmt.Fprintf(w, ` <a href="%d">next</a>`, page+1)
	}
}

// worker starts a crawl of origins that signs its requests with name.
func (a *archive) worker(db, name string, origins ...string) *process {
	args := []string{"crawl", "--db", db, "--verbose", "--user-agent", name, "--delay", fleetDelay.String()}
	for _, origin := range origins {
		args = append(args, origin+"/0")
	}
	p := a.command(args...)
	require.NoError(a, p.Start())
	return p
}

// awaitVisits waits until a worker has asked for pages of so many hosts, and
// returns how long that took.
func (a *archive) awaitVisits(name string, hosts int) time.Duration {
	a.Helper()
	start := time.Now()
	require.Eventually(a, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		visited := map[string]bool{}
		for _, r := range a.requests {
			if r.from == name && r.at.After(start) {
				visited[r.origin] = true
			}
		}
		return len(visited) >= hosts
	}, time.Minute, 20*time.Millisecond, "%s should get %d hosts", name, hosts)
	return time.Since(start)
}

// assertPolite checks that the requests so far kept the delay, whoever made them.
func (a *archive) assertPolite() {
	a.mu.Lock()
	defer a.mu.Unlock()
	previous := map[string]request{}
	for _, r := range a.requests {
		before := previous[r.origin]
		assert.GreaterOrEqual(a, r.at.Sub(before.at), fleetDelay, "%+v after %+v", r, before)
		previous[r.origin] = r
	}
}

var recorded = regexp.MustCompile(`(?m)^ok +200 (\S+)$`)

// finish ends the hosts' pages, waits for the living workers, and checks that
// the crawl has every page and that no two workers recorded the same one.
func (a *archive) finish(db string, living []*process, gone ...*process) {
	a.mu.Lock()
	a.ended = true
	var want []string
	for _, origin := range a.origins {
		for page := range a.reached[origin] + 1 {
			want = append(want, fmt.Sprint(origin, "/", page))
		}
	}
	a.mu.Unlock()
	for _, p := range living {
		a.expect(0, p)
	}

	exported := a.objects(0, "export", "--db", db)
	assert.ElementsMatch(a, want, slices.Collect(maps.Keys(exported)))
	assert.Len(a, a.objects(0, "search", "first", "--json", "--limit", "10000", "--db", db), len(want))
	reported := map[string]bool{}
	for _, p := range slices.Concat(living, gone) {
		output := p.stdout.String() + p.stderr.String()
		assert.NotContains(a, output, pgtest.Password)
		for _, line := range recorded.FindAllStringSubmatch(output, -1) {
			assert.False(a, reported[line[1]], "%s was recorded twice", line[1])
			reported[line[1]] = true
		}
	}
	assert.Greater(a, len(reported), len(want)/2)
}

func TestFleetOutlivesWorkersThatLeaveDieAndFreeze(t *testing.T) {
	sh := newShell(t)
	db, a := pgtest.URL(t), sh.archive(4)
	killed := a.worker(db, "killed", a.origins...)
	a.awaitVisits("killed", 4)
	frozen, leaver, survivor := a.worker(db, "frozen", a.origins...), a.worker(db, "leaver"), a.worker(db, "survivor")
	for _, name := range []string{"frozen", "leaver", "survivor", "killed"} {
		a.awaitVisits(name, 1)
	}

	require.NoError(t, leaver.Process.Signal(os.Interrupt))
	sh.expect(exitInterrupted, leaver)
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))
	require.NoError(t, killed.Process.Kill())
	sh.expect(-1, killed)
	assert.Less(t, a.awaitVisits("survivor", 4), 15*time.Second)
	a.assertPolite()

	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	a.awaitVisits("frozen", 2)
	a.finish(db, []*process{frozen, survivor}, leaver, killed)
}

func TestFleetThatStartsTogetherWaitsOutDatabaseRestarts(t *testing.T) {
	sh := newShell(t)
	cluster := pgtest.Start(t)
	db, a := cluster.URL(t), sh.archive(2)
	workers := []*process{a.worker(db, "one", a.origins...), a.worker(db, "two", a.origins...)}
	for _, stop := range []func(testing.TB){cluster.Stop, cluster.Crash} {
		a.awaitVisits("one", 1)
		a.awaitVisits("two", 1)
		stop(t)
		time.Sleep(3 * fleetDelay) // so that commits meet the outage
		cluster.Resume(t)
	}
	a.awaitVisits("one", 1)
	a.finish(db, workers)
	assert.Contains(t, workers[0].stderr.String()+workers[1].stderr.String(), "waiting for the database")
}

// One worker is paused and another leaves while the server is a standby, and
// the old connections hang once it has been promoted.
func TestFleetWaitsOutAFailoverWhileWorkersPauseAndChange(t *testing.T) {
	sh := newShell(t)
	cluster := pgtest.Start(t)
	db, a := cluster.URL(t), sh.archive(3)
	network := pgtest.NewProxy(t, db)
	paused := a.worker(db, "paused", a.origins...)
	choosy := a.worker(network.URL+"&target_session_attrs=read-write", "choosy", a.origins...)
	leaver := a.worker(db, "leaver", a.origins...)
	for _, name := range []string{"paused", "choosy", "leaver"} {
		a.awaitVisits(name, 1)
	}

	cluster.Stop(t)
	cluster.ResumeAsStandby(t)
	time.Sleep(3 * fleetDelay) // so that commits meet the standby
	require.NoError(t, paused.Process.Signal(syscall.SIGSTOP))
	require.NoError(t, leaver.Process.Signal(os.Interrupt))
	cluster.Promote(t)
	newcomer := a.worker(db, "newcomer")
	sh.expect(exitInterrupted, leaver)
	a.awaitVisits("newcomer", 1)
	network.Orphan()
	require.NoError(t, paused.Process.Signal(syscall.SIGCONT))
	a.finish(db, []*process{paused, choosy, newcomer}, leaver)
}

func TestSeedOfAWorkerThatLeftIsCrawledByTheOthers(t *testing.T) {
	sh := newShell(t)
	db, a := pgtest.URL(t), sh.archive(2)
	first := a.worker(db, "first", a.origins[0])
	a.awaitVisits("first", 1)
	second := a.worker(db, "second", a.origins[1])
	a.awaitVisits("second", 1)
	require.NoError(t, second.Process.Signal(os.Interrupt))
	sh.expect(exitInterrupted, second)
	a.awaitVisits("first", 2)
	a.finish(db, []*process{first}, second)
}

func TestCommandsAnswerOnPostgresAsOnSQLite(t *testing.T) {
	sh := newShell(t)
	db := pgtest.URL(t)
	var mu sync.Mutex
	site := map[string]string{
		"/":      `<title>Home</title><a href=cafe>a</a> <a href=tokyo>b</a> <a href=copy>c</a> <a href=old>d</a> <a href=missing>e</a>`,
		"/cafe":  `<title>Café</title>Crème brûlée with java.util.HashMap in c++`,
		"/tokyo": `<title>東京</title>東京都に住む and crème`,
		"/copy":  `<title>東京</title>東京都に住む and crème`,
		"/old":   `<title>Old</title>obsolete`,
	}
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		pages(site)(w, r)
	})
	// both runs a command on each store, and returns what it prints on either.
	both := func(status int, args ...string) map[string]object {
		t.Helper()
		onSQLite, onPostgres := sh.objects(status, args...), sh.objects(status, append(args, "--db", db)...)
		for _, o := range slices.Concat(slices.Collect(maps.Values(onSQLite)), slices.Collect(maps.Values(onPostgres))) {
			delete(o, "score")
			delete(o, "fetched")
		}
		assert.Equal(t, onSQLite, onPostgres, args)
		return onPostgres
	}

	assert.NotContains(t, sh.run(1, "search", "x", "--db", db).stderr.String(), pgtest.Password)
	both(0, "crawl", origin)
	assert.Len(t, both(0, "export"), 6)
	assert.Len(t, both(1, "broken", "--json"), 1)
	assert.Len(t, both(0, "search", "--json", `CREME -"hash map" a*`), 1)
	assert.Len(t, both(0, "search", "--json", "京都"), 1)

	mu.Lock()
	delete(site, "/old")
	site["/tokyo"], site["/new"] = `<title>Moved</title><a href=new>fresh</a>`, "<title>New</title>fresh"
	mu.Unlock()
	both(0, "crawl", "--refresh")
	assert.Len(t, both(0, "export"), 7)
	assert.Empty(t, both(0, "search", "--json", "obsolete"))
	assert.Contains(t, both(0, "search", "--json", "京都"), origin+"/copy")

	server := sh.command("serve", "--addr", "127.0.0.1:0", "--db", db)
	server.Stderr = nil
	stderr, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	line, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	assert.NotContains(t, line, pgtest.Password)
	response, err := http.Get(strings.TrimSuffix(regexp.MustCompile(`http://127\S+`).FindString(line), "/") + "/?q=brulee")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "Café")
	require.NoError(t, server.Process.Signal(os.Interrupt))
	sh.expect(exitInterrupted, server)
}

// A forest is some hosts of treePages pages each, which answer slowly enough for
// every worker to have requests in flight.
type forest struct {
	shell
	seeds    []string
	requests atomic.Int64 // for pages
}

const treePages = 100

// forest starts the hosts, which fail the test at more than two requests at a
// time. onPage is called with the running count of requests for pages.
func (sh shell) forest(hosts int, onPage func(n int64)) *forest {
	f := &forest{shell: sh}
	for range hosts {
		var inFlight atomic.Int64
		f.seeds = append(f.seeds, sh.serve(func(w http.ResponseWriter, r *http.Request) {
			assert.LessOrEqual(sh, inFlight.Add(1), int64(2), "requests to one host")
			time.Sleep(20 * time.Millisecond)
			inFlight.Add(-1)
			page, err := strconv.Atoi(r.URL.Path[1:])
			if err != nil {
				http.NotFound(w, r)
				return
			}
			onPage(f.requests.Add(1))
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, "leaf ", r.Host, r.URL.Path)
			for link := range 4 {
				fmt.Fprintf(w, ` <a href="%d">more</a>`, (4*page+link+1)%treePages)
			}
		})+"/0")
	}
	return f
}

// crawl runs three workers to the end, and returns the pages that they report.
func (f *forest) crawl(args ...string) (urls []string) {
	args = slices.Concat([]string{"crawl", "--verbose", "--per-host", "2"}, args, f.seeds)
	workers := []*process{f.command(args...), f.command(args...), f.command(args...)}
	for _, p := range workers {
		require.NoError(f, p.Start())
	}
	for _, p := range workers {
		for _, line := range recorded.FindAllStringSubmatch(f.expect(0, p).stderr.String(), -1) {
			urls = append(urls, line[1])
		}
	}
	return urls
}

func (f *forest) found(db string) []string {
	return slices.Collect(maps.Keys(f.objects(0, "search", "leaf", "--json", "--limit", "10000", "--db", db)))
}

func TestFleetRequestsExactlyItsLimitOfPages(t *testing.T) {
	sh := newShell(t)
	db, f := pgtest.URL(t), sh.forest(6, func(int64) {})
	for _, limit := range []int{200, 203} { // the second counts the first
		f.crawl("--db", db, "--max-pages", strconv.Itoa(limit))
		assert.Len(t, f.found(db), limit)
		assert.EqualValues(t, limit, f.requests.Load())
	}
}

func TestFleetRecordsEachPageOnceThoughConnectionsKeepBreaking(t *testing.T) {
	sh := newShell(t)
	db := pgtest.URL(t)
	network := pgtest.NewProxy(t, db)
	f := sh.forest(4, func(n int64) {
		if n%30 == 0 {
			network.Reset()
		}
	})
	reported := f.crawl("--db", network.URL)
	assert.Len(t, reported, 4*treePages)
	assert.ElementsMatch(t, reported, f.found(db))
}

func TestPasswordInTheWrongPlaceIsNotShown(t *testing.T) {
	sh := newShell(t)
	db := pgtest.URL(t)
	for _, args := range [][]string{
		{"crawl", db},
		{"crawl", db + "&password=" + pgtest.Password},
		{"export", "-db=" + db},
		{"export", "--db", "dbname=web password = " + pgtest.Password},
	} {
		assert.NotContains(t, sh.run(exitUsage, args...).stderr.String(), pgtest.Password)
	}
}

// PostgreSQL refuses text with a NUL or with bytes that are not UTF-8, and one
// refused commit would end the crawl every time that it is resumed.
func TestBytesThatAreNotTextEndNoCrawlOnPostgres(t *testing.T) {
	sh := newShell(t)
	db := pgtest.URL(t)
	const odd = "\xff\xe6\x9d"
	long := strings.Repeat("é", 5000)
	responses := map[string]string{
		"/robots.txt": "200 OK\n\nSitemap: /map" + odd + "\x00\nUser-agent: *\nDisallow: /" + odd,
		"/": "200 OK\nContent-Type: text/html; charset=utf-8\n\n<title>a\x00&#0;" + odd + "</title>found\x00&#0;&#xD800;" + odd + long +
			"<link rel=canonical href='/c\x00" + odd + "'><a href='/a\x00" + odd + "?" + odd + "'>a</a><a href='/" + long + "'>a</a>" +
			"<a href=tag>a</a><a href=type>a</a><a href=moved>a</a><a href=nowhere>a</a><a href=garbled>a</a><a href=plain>a</a>",
		"/tag":     "200 OK\nContent-Type: text/html\nETag: \"" + odd + "\"\nLast-Modified: " + odd + "\n\nfound tag",
		"/type":    "200 OK\nContent-Type: " + odd + "/x; charset=" + odd + "\nContent-Encoding: " + odd + "\n\nx",
		"/moved":   "301 " + odd + "\nLocation: /to" + odd + "?" + odd + "\n\n",
		"/nowhere": "301 Moved\nLocation: http://[" + odd + "\n\n",
		"/garbled": "2\x00" + odd + "\n\n",
		"/plain":   "200 OK\nContent-Type: text/plain; charset=utf-8\n\nfound plain text " + odd + "\x00",
	}
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			response := cmp.Or(responses[r.URL.Path], "404 "+odd+"\n\n")
			fmt.Fprint(conn, "HTTP/1.0 "+response)
			assert.NoError(t, conn.Close())
		}
	})
	sh.run(0, "crawl", origin)
	sh.run(0, "crawl", origin, "--db", db)
	sh.run(0, "crawl", "--refresh", "--db", db)
	for _, args := range [][]string{{"export"}, {"search", "--json", "found " + odd}} {
		want := slices.Collect(maps.Keys(sh.objects(0, args...)))
		require.NotEmpty(t, want)
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(sh.objects(0, append(args, "--db", db)...))))
	}
	sh.run(1, "broken", "--db", db)
}
