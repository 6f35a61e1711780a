package postgres

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

// patience bounds a wait for something that must happen.
const patience = time.Minute

type suite struct{ *testing.M }

func (s suite) Run() int { return pgtest.Run(s.M) }

// TestMain sets defaults, which the command line overrides. Many tests mostly wait,
// and a random history is slow here.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("test.parallel", "5"), flag.Set("storetest.histories", "2")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(suite{m})
}

var database struct {
	sync.Mutex
	url string
}

// newCrawl returns the URL of a schema that does not exist yet, which is
// cheaper than a database.
func newCrawl(tb testing.TB) string {
	database.Lock()
	defer database.Unlock()
	if database.url == "" {
		database.url = pgtest.URL(tb)
	}
	return database.url + "&schema=" + rand.Text()
}

func mustOpen(tb testing.TB, url string) *Store {
	tb.Helper()
	s, err := Open(tb.Context(), url)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// A worker is a session whose calls must succeed.
type worker struct {
	store.Session
	tb testing.TB
}

func join(tb testing.TB, s store.Store) worker {
	tb.Helper()
	session, err := s.Join(tb.Context())
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	return worker{session, tb}
}

func (w worker) claim(demand store.Demand) store.Supply {
	w.tb.Helper()
	supply, err := w.Claim(w.tb.Context(), demand)
	require.NoError(w.tb, err)
	return supply
}

func (w worker) seed(urls ...string) {
	w.tb.Helper()
	var batch store.Batch
	for _, url := range urls {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: url})
	}
	_, err := w.Commit(w.tb.Context(), batch)
	require.NoError(w.tb, err)
}

func (w worker) commit(results ...store.Result) (refused []int) {
	w.tb.Helper()
	refused, err := w.Commit(w.tb.Context(), store.Batch{Results: results, Admit: func(string) bool { return true }})
	require.NoError(w.tb, err)
	return refused
}

// visited returns the result of finding some text and links, unlike any other page's.
func visited(task store.Task, text string, links ...string) store.Result {
	page := store.Page{URL: task.URL, Outcome: store.OK, Status: 200, Title: fmt.Sprint("p", task.ID), Text: text, Links: links}
	return store.Result{Task: task, Page: page, Detail: store.Complete, Index: store.Analyze(&page)}
}

func total(tb testing.TB, s store.Reader, query string) int {
	tb.Helper()
	results, err := s.Search(tb.Context(), search.Request{Query: query})
	require.NoError(tb, err)
	return results.Total
}

func number(tb testing.TB, s *Store, query string) (n int) {
	tb.Helper()
	require.NoError(tb, s.pool.QueryRow(tb.Context(), query).Scan(&n))
	return n
}

func eventually(tb testing.TB, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		require.Less(tb, time.Since(start), patience, "the condition never held")
	}
}
