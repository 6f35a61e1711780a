package durable

import (
	"sync"
	"time"

	"github.com/braid/braid/internal/lease"
	"github.com/braid/braid/pipeline/durable/store"
)

// A batch is the jobs of one claim, on their way into the pipeline.
type batch struct {
	worker *worker
	lease  *lease.Lease[int64]
	err    error     // of the claim
	began  time.Time // when the pipeline was first offered a job

	mu     sync.Mutex
	jobs   []store.Running // nil once the batch has ended
	taken  int
	closed bool          // jobs[taken:] have gone back
	ahead  func() *batch // waits for the next claim, if that has been started
}

// A claimed job is one of a batch.
type claimed struct {
	store.Running
	batch *batch
}

func (b *batch) take() (job claimed, ok bool) {
	if b.lease.Err() != nil {
		return job, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.taken == len(b.jobs) {
		return job, false
	}
	b.taken++
	return claimed{b.jobs[b.taken-1], b}, true
}

// close returns the jobs that have not been taken, and lets no more be. With
// aheadToo it does the same for the claim that was made ahead.
func (b *batch) close(aheadToo bool) (untaken []store.Return) {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		for _, job := range b.jobs[b.taken:] {
			untaken = append(untaken, uncharged(job))
		}
	}
	b.closed = true
	if aheadToo && b.ahead != nil {
		untaken = append(untaken, b.ahead().close(false)...)
	}
	return untaken
}
