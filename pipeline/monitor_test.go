package pipeline_test

import (
	"context"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestSnapshotShowsTheBottleneckDuringARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m pipeline.Monitor
		assert.Empty(t, m.Snapshot().Stages)
		quick := pipeline.Map(count(100), pipeline.Skip(failOnThree)).Named("quick").Observe(&m)
		slow := pipeline.Map(quick, taking(time.Second), pipeline.Workers(2), pipeline.Capacity(10)).Named("slow")
		done := make(chan error)
		go func() { done <- slow.Drain(t.Context()) }()

		const elapsed = 2500 * time.Millisecond
		time.Sleep(elapsed)
		synctest.Wait()
		snap := m.Snapshot()
		assert.Equal(t, pipeline.Snapshot{Elapsed: elapsed, Stages: []pipeline.StageStats{
			{ID: 0, Name: "FromSlice", Kind: "FromSlice", Workers: 1, Out: 15, Blocked: elapsed},
			{ID: 1, Name: "quick", Kind: "Map", Inputs: []int{0}, Workers: 1, In: 15, Out: 14, Failed: 1, Blocked: elapsed},
			{ID: 2, Name: "slow", Kind: "Map", Inputs: []int{1}, Workers: 2, In: 14, Out: 4, InFlight: 2, Queued: 8, Busy: 2 * elapsed},
		}}, snap)
		bottleneck, _ := snap.Bottleneck()
		assert.Equal(t, "slow", bottleneck.Name)

		require.NoError(t, <-done)
		time.Sleep(time.Hour)
		assert.Equal(t, 50*time.Second, m.Snapshot().Elapsed)
	})
}

func TestBusyLeavesOutTheTimeInEmit(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		var m pipeline.Monitor
		require.NoError(t, s.build(count(1000)).Observe(&m).Each(t.Context(), func(ctx context.Context, _ int) error {
			return pause(ctx, time.Second)
		}))
		stages := m.Snapshot().Stages
		sink := stages[len(stages)-1]
		assert.EqualValues(t, 1000, sink.In)
		assert.Equal(t, 1000*time.Second, sink.Busy)
		for _, st := range stages[:len(stages)-1] {
			assert.Zero(t, st.Busy, st.Name)
			assert.Zero(t, st.Queued, st.Name)
			assert.Zero(t, st.InFlight, st.Name)
		}
	})
}

func TestSnapshotOfALoop(t *testing.T) {
	var m pipeline.Monitor
	collect(t, pipeline.Walk(count(1), func(in ints) ints { return pipeline.Map(in.Named("todo"), same) }, tree(10, 2)).Observe(&m))
	queue := m.Snapshot().Stages[1]
	assert.Equal(t, "todo", queue.Name)
	assert.Equal(t, []int{0, 3}, queue.Inputs)
	assert.EqualValues(t, 10, queue.In)
	assert.EqualValues(t, 10, queue.Out)
}

func TestBottleneckCanBeAProcessOrARangeBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, delays := range map[string][2]time.Duration{"process": {time.Second, 0}, "All": {0, time.Second}} {
			var m pipeline.Monitor
			items, _ := pipeline.Through(paced(1000, time.Millisecond), func(_ context.Context, in <-chan int, out chan<- int) error { //braidvet:ignore the monitor is under test
				for n := range in {
					time.Sleep(delays[0])
					out <- n
				}
				return nil
			}).Named("process").Observe(&m).All(t.Context())
			for range items {
				time.Sleep(delays[1])
			}
			got, _ := m.Snapshot().Bottleneck()
			assert.Equal(t, want, got.Name)
		}
	})
}

func TestIdleStageIsNoBottleneck(t *testing.T) {
	for work, want := range map[time.Duration]bool{10 * time.Millisecond: false, 900 * time.Millisecond: true} {
		synctest.Test(t, func(t *testing.T) {
			items := make(chan int)
			go func() {
				defer close(items)
				for n := range 10 {
					time.Sleep(time.Second)
					items <- n
				}
			}()
			var m pipeline.Monitor
			collect(t, pipeline.Map(pipeline.FromChan(items), taking(work)).Observe(&m))
			_, found := m.Snapshot().Bottleneck()
			assert.Equal(t, want, found, "%v of work a second", work)
		})
	}
}

func TestStreamThatIsReadTwiceCountsOnceForEachReader(t *testing.T) {
	var m pipeline.Monitor
	source := count(10)
	collect(t, pipeline.Merge(pipeline.Map(source, same), pipeline.Map(source, same)).Observe(&m))
	assert.EqualValues(t, 10, m.Snapshot().Stages[1].In)
}

func TestProfilesCarryStageNames(t *testing.T) {
	labelled := func(name string, opts ...pipeline.Option) ints {
		return pipeline.Map(count(1), func(context.Context, int) (int, error) {
			var profile strings.Builder
			assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
			assert.Contains(t, profile.String(), `"stage":"`+name+`"`)
			return 0, nil
		}, opts...).Named(name)
	}
	collect(t, labelled("parallel", pipeline.Workers(2)))
	collect(t, labelled("sequential").Observe(new(pipeline.Monitor)))
}

func TestMermaidKeepsNamesAsText(t *testing.T) {
	assert.Equal(t, "flowchart LR\n    s0[\"#34;] #60;b#62; x\"]\n", count(1).Named("\"] <b>\nx").Mermaid())
}
