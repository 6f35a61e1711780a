package pipeline

// A worker that claims jobs from a [jobList] keeps the finished ones until it next
// has the lock. Its next job may be slow, so other goroutines collect them:
//   - The reader does before it sleeps. While it sleeps, each worker collects its own
//     results as they come.
//   - Whoever closes the list does, so no worker idles for want of a key or of room
//     that a finished job holds.
//
// Everything in this file needs the pool's lock.

// collect passes the worker's jobs before the index end to the pool's finish, unless
// that has been done. It reports whether that woke the reader or the writer.
func (w *worker[A, B]) collect(end int) (woke bool) {
	if end <= w.collected {
		return false
	}
	w.pool.finish(w.claimed[w.collected:end])
	w.collected = end
	return w.pool.noteProgress()
}

func (w *worker[A, B]) collectFinished() (woke bool) { return w.collect(int(w.finished.Load())) }

// collectAll collects the finished jobs of every worker.
func (p *pool[A, B]) collectAll() (woke bool) {
	retired := p.retireInOrder()
	for _, w := range p.claimants {
		woke = w.collectFinished() || woke
	}
	return retired && p.noteProgress() || woke
}

// retireInOrder merges the workers' finished jobs, for as long as the oldest job is
// among them, and reports whether there were any. Workers claim in turns, so that
// collecting from one after another would put most results aside as early.
func (p *pool[A, B]) retireInOrder() bool {
	if p.cfg.unordered || len(p.claimants) < 2 {
		return false
	}
	first := p.oldest
	for _, w := range p.claimants {
		w.collectable = int(w.finished.Load())
	}
	for found := true; found; {
		found = false
		for _, w := range p.claimants {
			end := w.collected
			for end < w.collectable && w.claimed[end].seq == p.oldest+uint(end-w.collected) {
				end++
			}
			if end > w.collected {
				p.finish(w.claimed[w.collected:end])
				w.collected, found = end, true
			}
		}
	}
	return p.oldest != first
}

// beforeReaderSleeps leaves the collecting to a worker that awaits a refill, if
// there is one. It is about to run, and the writer needs the reader's processor.
func (p *pool[A, B]) beforeReaderSleeps() {
	p.readerAsleep.Store(true)
	if p.awaitingRefill == 0 {
		p.collectAll()
	}
}
