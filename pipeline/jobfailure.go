package pipeline

import "slices"

// jobFailures is the part of a pool that puts a [deferredFailure] in its place:
// after the results of all earlier jobs. Everything here needs the pool's lock.
type jobFailures struct {
	started   []uint // the jobs that are running or paused
	failure   error  // of the earliest job that has failed
	failedJob uint
}

// mayRun reports whether a job is to run, which none after a failed one is. If so,
// jobEnded must follow.
func (f *jobFailures) mayRun(seq uint) bool {
	if f.failure != nil && before(f.failedJob, seq) {
		return false
	}
	f.started = append(f.started, seq)
	return true
}

// jobEnded notes how a job ended. Once one has failed and all those before it
// have finished, the results end with that failure.
func (p *pool[A, B]) jobEnded(seq uint, err error) {
	i, last := slices.Index(p.started, seq), len(p.started)-1
	p.started[i], p.started = p.started[last], p.started[:last]
	if err != nil && (p.failure == nil || before(seq, p.failedJob)) {
		p.failure, p.failedJob = trace(p.st.blame(err), p.st.node), seq
	}
	if p.failure == nil || slices.ContainsFunc(p.started, func(seq uint) bool { return before(seq, p.failedJob) }) {
		return
	}
	for i := range p.ready.len { // a job that waits for its key has one of these before it
		if before(p.ready.at(i).seq, p.failedJob) {
			return
		}
	}
	p.out.failure, p.out.promised = p.failure, 0
	p.out.readable.Signal()
}
