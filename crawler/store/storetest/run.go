package storetest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
)

var runTests = []test{
	{"RunIsRecordedFromJoinToEnd", func(t *testing.T, c *crawl) {
		running := c.latestRun()
		assert.Equal(t, store.Run{State: store.Running, Started: running.Started}, running)
		assert.WithinDuration(t, time.Now(), running.Started, time.Minute)

		require.NoError(t, c.session.End(t.Context(), store.Failed, "no seed answers"))
		require.NoError(t, c.session.Close())
		ended := c.latestRun()
		assert.Equal(t, store.Run{State: store.Failed, Cause: "no seed answers", Started: running.Started, Ended: ended.Ended}, ended)
		assert.WithinRange(t, ended.Ended, running.Started, running.Started.Add(time.Minute))

		c.restart()
		next := c.latestRun()
		assert.Equal(t, store.Run{State: store.Running, Started: next.Started}, next)
		assert.False(t, next.Started.Before(ended.Ended))
	}},

	{"RunThatDidNotEndWasInterrupted", func(t *testing.T, c *crawl) {
		require.NoError(t, c.session.Close())
		run := c.latestRun()
		assert.Equal(t, store.Interrupted, run.State)
		assert.False(t, run.Ended.Before(run.Started))
	}},

	{"SettingsAreReportedOnceToEachSession", func(t *testing.T, c *crawl) {
		assert.Nil(t, c.claim(store.Demand{}).Settings)
		for _, settings := range []string{"first", "second"} {
			c.commit(store.Batch{Settings: []byte(settings)})
			assert.Equal(t, settings, string(c.claim(store.Demand{}).Settings))
			c.commit(store.Batch{Settings: []byte(settings)})
			assert.Nil(t, c.claim(store.Demand{}).Settings)
		}
		c.restart()
		assert.Equal(t, "second", string(c.claim(store.Demand{}).Settings))
	}},
}

func (c *crawl) latestRun() store.Run {
	c.t.Helper()
	run, err := c.store.LatestRun(c.t.Context())
	require.NoError(c.t, err)
	return run
}
