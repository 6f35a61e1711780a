package pipeline

import "sync/atomic"

// A jobList is jobs that workers claim in order, without the lock.
type jobList[A any] struct {
	jobs  []job[A]      // each is cleared when it has finished
	users int           // workers that may still call claim; needs the pool's lock
	next  paddedCounter // the index of the first unclaimed job
}

// A paddedCounter has a cache line to itself.
type paddedCounter struct {
	_ [64]byte
	atomic.Int64
	_ [64]byte
}

// claim returns the next job, or nil if there is none.
func (l *jobList[A]) claim() *job[A] {
	if i := int(l.next.Add(1)) - 1; i < len(l.jobs) {
		return &l.jobs[i]
	}
	return nil
}

// close lets no more jobs be claimed, and returns those that were not.
func (l *jobList[A]) close() []job[A] {
	claimed := int(l.next.Swap(int64(len(l.jobs))))
	return l.jobs[min(claimed, len(l.jobs)):]
}

// unclaimed returns how many jobs are left, of which a nil list has none.
func (l *jobList[A]) unclaimed() int {
	if l == nil {
		return 0
	}
	return max(0, len(l.jobs)-int(l.next.Load()))
}
