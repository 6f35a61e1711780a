package postgres

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

var greedy = store.Demand{Hosts: 100, PerHost: 10}

func hostSeeds(n int) (urls []string) {
	for i := range n {
		urls = append(urls, fmt.Sprintf("http://h%d.test/", i))
	}
	return urls
}

// awaitTasks claims until some work comes.
func (w worker) awaitTasks() (supply store.Supply) {
	w.tb.Helper()
	eventually(w.tb, func() bool {
		supply = w.claim(greedy)
		return len(supply.Tasks) > 0
	})
	return supply
}

func TestWorkersThatStartTogetherShareOneSchemaAndNoHost(t *testing.T) {
	t.Parallel()
	url := newCrawl(t)
	supplies := make([]store.Supply, 6)
	var workers errgroup.Group
	for i := range supplies {
		workers.Go(func() error {
			w := join(t, mustOpen(t, url))
			w.seed(hostSeeds(20)...)
			supplies[i] = w.claim(store.Demand{Hosts: 3, PerHost: 1})
			return nil
		})
	}
	require.NoError(t, workers.Wait())
	leased := map[string]int{}
	for _, supply := range supplies {
		assert.Len(t, supply.Seeds, 20)
		assert.Equal(t, 20, supply.Counts.Queued)
		for _, host := range supply.Hosts {
			leased[host.Name]++
			assert.Equal(t, 1, leased[host.Name])
		}
	}
	assert.NotEmpty(t, leased)
}

func TestNewcomerGetsHalfTheHostsWithTheirPauses(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	old := join(t, s)
	old.seed(hostSeeds(6)...)
	hosts := old.claim(greedy).Hosts
	require.Len(t, hosts, 6)

	newcomer := join(t, s)
	release := map[string]time.Duration{}
	eventually(t, func() bool {
		for _, host := range hosts {
			if !old.Holds(host.Name) {
				release[host.Name] = time.Hour
			}
		}
		return len(release) == 3
	})
	assert.Empty(t, newcomer.claim(greedy).Hosts, "they are not free until they are released")
	assert.Empty(t, old.claim(store.Demand{Release: release, Hosts: 100, PerHost: 10}).Hosts)

	taken := newcomer.awaitTasks().Hosts
	require.Len(t, taken, 3)
	for _, host := range taken {
		assert.Contains(t, release, host.Name)
		assert.InDelta(t, time.Hour, host.Pause, float64(patience))
	}
}

func TestShare(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fleet fleet
		want  int
	}{
		{fleet{workers: 2, leased: 40}, math.MaxInt},
		{fleet{workers: 4, leased: 40, withRoom: []int{0, 0, 0}}, 10},
		{fleet{workers: 4, leased: 5, withRoom: []int{0, 2}}, 1},
		{fleet{workers: 4, leased: 4, free: 1, withRoom: []int{1}}, 2},
		{fleet{workers: 4, leased: 1, withRoom: []int{0}}, 1},
		{fleet{workers: 2, leased: 8, withRoom: []int{4}}, math.MaxInt},
		{fleet{workers: 2, free: plenty, withRoom: []int{0}}, math.MaxInt},
	} {
		assert.Equal(t, c.want, c.fleet.share(), "%+v", c.fleet)
	}
}

func TestCutOffWorkerStopsFirstAndItsLateWritesAreRefused(t *testing.T) {
	t.Parallel()
	url := newCrawl(t)
	network := pgtest.NewProxy(t, url)
	far, near := mustOpen(t, network.URL), mustOpen(t, url)
	far.leaseTTL = 2 * time.Second
	late := join(t, far)
	late.seed("http://a.test/")
	stale := late.awaitTasks().Tasks[0]
	heir := join(t, near)

	network.Silence()
	supply := heir.awaitTasks()
	assert.False(t, late.Holds("a.test"))
	assert.Empty(t, heir.commit(visited(supply.Tasks[0], "heir")))

	network.Reset()
	assert.Equal(t, []int{0}, late.commit(visited(stale, "late", "http://a.test/late")))
	assert.Equal(t, 1, total(t, near, "heir"))
	assert.Zero(t, total(t, near, "late"))
	assert.True(t, late.claim(store.Demand{Release: map[string]time.Duration{"a.test": 0}}).Done)

	late.seed("http://b.test/")
	assert.Empty(t, late.commit(visited(late.awaitTasks().Tasks[0], "back")), "it works on")
}

func TestBrokenConnectionIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, newCrawl(t))
	s := mustOpen(t, network.URL)
	var outages []error
	s.OnOutage = func(cause error) { outages = append(outages, cause) }
	w := join(t, s)
	attempts := 0
	inner := w.Session.(*session)
	require.NoError(t, inner.untilAnswered(t.Context(), func(ctx context.Context) error {
		return inner.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			if attempts++; attempts < 3 {
				network.Reset()
			}
			return conn.Ping(ctx)
		})
	}))
	require.Len(t, outages, 1)
	assert.ErrorContains(t, outages[0], s.String())
}

func TestLeavingDuringAnOutageIsNoFailure(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, newCrawl(t))
	w := join(t, mustOpen(t, network.URL))
	network.Close()
	assert.NoError(t, w.Close())
}

func TestOnlyTheResultsOfLostHostsAreRefused(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	w := join(t, s)
	w.seed(hostSeeds(3)...)
	tasks := w.claim(greedy).Tasks
	_, err := s.pool.Exec(t.Context(), "UPDATE leases SET worker = -1 WHERE host = host_id($1)", store.HostOf(tasks[1].URL))
	require.NoError(t, err)

	assert.Equal(t, []int{1}, w.commit(visited(tasks[0], "kept"), visited(tasks[1], "lost"), visited(tasks[2], "kept")))
	assert.False(t, w.Holds(store.HostOf(tasks[1].URL)))
	assert.Equal(t, 2, total(t, s, "kept"))
	assert.Zero(t, total(t, s, "lost"))
}

func TestWorkerFrozenWithTheSharedLockIsDisconnected(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	frozen := join(t, s)
	frozen.seed("http://a.test/")
	frozen.awaitTasks()
	inner := frozen.Session.(*session)
	inner.stop()
	inner.background.Wait()
	tx, err := inner.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.Error(t, tx.Rollback(context.Background())) }()
	_, err = tx.Exec(t.Context(), "SELECT fence($1, 99, '{}'), lock_graph()", inner.id)
	require.NoError(t, err)
	_, err = s.pool.Exec(t.Context(), "UPDATE workers SET expires = now()")
	require.NoError(t, err)

	heir := join(t, s)
	assert.Empty(t, heir.commit(visited(heir.awaitTasks().Tasks[0], "heir")))
}

func TestCommitWhoseAnswerWasLostCountsOnce(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	w := join(t, s)
	w.seed("http://a.test/")
	result := visited(w.awaitTasks().Tasks[0], "once", "http://a.test/next")
	result.Budget = "pattern"
	assert.Empty(t, w.commit(result))
	w.Session.(*session).commits-- // as when it is sent again
	assert.Empty(t, w.commit(result))

	require.NoError(t, w.Close())
	assert.Equal(t, map[string]int{"pattern": 1}, join(t, s).awaitTasks().Hosts[0].Spent)
}

func TestShorterPathFoundByAnotherWorkerLowersDepths(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	a, b := join(t, s), join(t, s)
	one := store.Demand{Hosts: 1, PerHost: 1}
	more := store.Demand{More: map[string]int{"a.test": 1}}
	a.seed("http://a.test/")
	a.commit(visited(a.claim(one).Tasks[0], "", "http://a.test/1"))
	a.commit(visited(a.claim(more).Tasks[0], "", "http://a.test/2"))
	inFlight := a.claim(more).Tasks[0]
	require.Equal(t, 2, inFlight.Depth)

	b.seed("http://b.test/")
	b.commit(visited(b.claim(one).Tasks[0], "", "http://a.test/2"))
	a.commit(visited(inFlight, "", "http://a.test/3"))
	assert.Equal(t, 2, a.claim(more).Tasks[0].Depth)
}

func TestPagesThatAWorkerCannotUsePassToTheOthers(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	a := join(t, s)
	a.seed(hostSeeds(2)...)
	first := a.claim(store.Demand{Hosts: 1, PerHost: 1, MaxPages: 10})
	require.Equal(t, 10, first.Allowed)
	b := join(t, s)
	allowance := func(w worker, requested int) []int {
		supply := w.claim(store.Demand{Hosts: 1, PerHost: 1, MaxPages: 10, Requested: requested})
		return []int{supply.Left, supply.Allowed}
	}
	assert.Equal(t, []int{10, 0}, allowance(b, 0))
	assert.Equal(t, []int{9, 5}, allowance(a, 1), "an even share")
	assert.Equal(t, []int{9, 4}, allowance(b, 0))

	a.commit(visited(first.Tasks[0], ""))
	assert.Equal(t, []int{7, 0}, allowance(a, 3), "it has no work")
	require.NoError(t, a.Close())
	assert.Equal(t, []int{9, 9}, allowance(b, 0), "what it did not record is asked for again")
}

func TestRunLastsFromTheFirstWorkerToTheLast(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t))
	latest := func() store.Run {
		run, err := s.LatestRun(t.Context())
		require.NoError(t, err)
		return run
	}
	first := join(t, s)
	running := latest()
	second := join(t, s)
	assert.False(t, first.claim(store.Demand{}).JoinedRun)
	assert.True(t, second.claim(store.Demand{}).JoinedRun)
	require.NoError(t, first.End(t.Context(), store.Failed, "its own trouble"))
	require.NoError(t, first.Close())
	assert.Equal(t, running, latest())

	require.NoError(t, second.End(t.Context(), store.Finished, ""))
	require.NoError(t, second.Close())
	finished := latest()
	assert.Equal(t, store.Run{State: store.Finished, Started: running.Started, Ended: finished.Ended}, finished)

	_, err := s.pool.Exec(t.Context(), "SELECT keep_alive(99, '0', true)") // one that outlived them, and was killed
	require.NoError(t, err)
	assert.Equal(t, store.Interrupted, latest().State)
}
