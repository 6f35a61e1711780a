package web_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/web"
	"github.com/braid/braid/pipeline"
)

// running is a store whose crawl is under way.
type running struct{ store.Reader }

func (running) LatestRun(context.Context) (store.Run, error) {
	return store.Run{State: store.Running}, nil
}

func (running) Counts(context.Context) (store.Counts, error) { return store.Counts{Queued: 1234}, nil }

func TestTheRateOfAnotherProcessIsUnknownAtFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := web.Handler(running{memory.New()}, web.Options{})
		assert.Contains(t, get(t, h, "/crawl").text(), "Pages per second …")
		time.Sleep(time.Second)
		assert.Contains(t, get(t, h, "/crawl").text(), "Pages per second 0")
	})
}

func TestCrawlPageShowsRecentRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := crawler.Status{Running: true}
		h := web.Handler(running{memory.New()}, web.Options{Status: func() crawler.Status { return status }})
		// at moves the crawl on to the given totals, and returns the page.
		at := func(elapsed time.Duration, pages int64, retrieving, parsing time.Duration) page {
			time.Sleep(elapsed - status.Elapsed)
			status.Elapsed, status.Recorded = elapsed, int(pages)
			status.Waiting = []crawler.HostWait{{Host: "slow.example", Reason: "Crawl-delay", Until: time.Now().Add(2 * time.Second)}}
			status.Pipeline = pipeline.Snapshot{Elapsed: elapsed, Stages: []pipeline.StageStats{
				{ID: 0, Name: "queue", Inputs: []int{2}, Out: pages},
				{ID: 1, Name: "retrieve", Inputs: []int{0}, Out: pages, Workers: 4, Busy: 4 * retrieving},
				{ID: 2, Name: "parse", Inputs: []int{1}, Out: pages, Busy: parsing},
				{ID: 3, Name: "report", Inputs: []int{2}, Out: pages},
			}}
			return get(t, h, "/crawl")
		}

		p := at(100*time.Second, 1000, 90*time.Second, 10*time.Second)
		assert.Contains(t, p.text(), "Pages per second 10")
		assert.Equal(t, []string{"queue", "retrieve", "parse"}, p.texts(".name"), "the ring is the loop alone")
		assert.Equal(t, []string{"retrieve"}, p.texts(".verdict"))
		assert.Contains(t, p.texts(".stage"), "queue 10/s 1.2k queued")
		assert.Equal(t, []string{"slow.example Crawl-delay, next request in 2s"}, p.texts(".waits"))

		p = at(104*time.Second, 1200, 91*time.Second, 13*time.Second)
		assert.Contains(t, p.text(), "Pages per second 50")
		assert.Equal(t, []string{"parse"}, p.texts(".verdict"))
		assert.Contains(t, p.texts(".bottleneck"), "parse (bottleneck) 500175%", "50/s, 0 queued, 1 worker, 75% busy")

		status.Limit = crawler.Limit{Reason: "a pause of 300ms", Setting: "delay"}
		p = at(108*time.Second, 1210, 91*time.Second, 15*time.Second)
		assert.Equal(t, []string{"--delay"}, p.texts(".verdict"))
		assert.Empty(t, p.texts(".bottleneck"))

		p = at(112*time.Second, 1220, 91*time.Second, 19*time.Second)
		assert.Equal(t, []string{"parse"}, p.texts(".verdict"), "no limit is to blame while a stage cannot keep up")

		status.Running = false
		p = at(120*time.Second, 2400, 91*time.Second, 13*time.Second)
		assert.Contains(t, p.text(), "Pages per second 20", "the mean of the whole crawl")
	})
}
