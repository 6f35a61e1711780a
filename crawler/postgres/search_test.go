package postgres

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

func TestEndOfAVeryLongPageIsFound(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 150_000 { // past every limit of a tsvector
		fmt.Fprintf(&text, "the w%d ", i)
	}
	s := mustOpen(t, newCrawl(t))
	w := join(t, s)
	w.seed("http://a.test/")
	w.commit(visited(w.awaitTasks().Tasks[0], text.String()+"the Café 東京都"))

	for query, want := range map[string]int{"cafe": 1, `"the cafe"`: 1, "京都": 1, "w14999*": 1, `"cafe the"`: 0, "the -w149999": 0} {
		assert.Equal(t, want, total(t, s, query), query)
	}
}

func TestTextPastTheLimitOfABTreeKeyIsKept(t *testing.T) {
	t.Parallel()
	var long string
	for len(long) < 10_000 {
		long += strings.ToLower(rand.Text())
	}
	s := mustOpen(t, newCrawl(t))
	w := join(t, s)
	w.seed("http://" + long + "/" + long)
	result := visited(w.awaitTasks().Tasks[0], long, "http://"+long+"/x"+long)
	result.Budget = long
	w.commit(result)
	results, err := s.Search(t.Context(), search.Request{Query: long[:1000]})
	require.NoError(t, err)
	assert.Equal(t, 1, results.Total)
}

func TestCompactionBoundsTheIndexAndChangesNoAnswer(t *testing.T) {
	t.Parallel()
	const pages = 40
	s := mustOpen(t, newCrawl(t))
	w := join(t, s)
	var urls []string
	for i := range pages {
		urls = append(urls, fmt.Sprint("http://a.test/", i))
	}
	w.seed(urls...)
	for _, task := range w.claim(store.Demand{Hosts: 1, PerHost: pages}).Tasks {
		w.commit(visited(task, "shared old words"))
	}
	eventually(t, func() bool { return number(t, s, "SELECT count(*) FROM segments") < pages/2 })
	assert.Equal(t, pages, total(t, s, `"old words"`))

	require.NoError(t, w.Refresh(t.Context()))
	var changed []store.Result
	for _, task := range w.claim(store.Demand{More: map[string]int{"a.test": pages - 2}}).Tasks {
		changed = append(changed, visited(task, "shared new words"))
	}
	w.commit(changed...)
	require.NoError(t, w.End(t.Context(), store.Finished, ""))
	assert.Equal(t, pages, total(t, s, "shared"))
	assert.Equal(t, 2, total(t, s, `"old words"`))
	assert.Equal(t, pages-2, total(t, s, `"new words"`))
	assert.Equal(t, number(t, s, "SELECT count(*) FROM segments"), number(t, s, "SELECT count(DISTINCT segment) FROM blocks"))
}
