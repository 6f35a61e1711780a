package pipeline

import (
	"slices"
	"sync"
)

// offsets knows how far each partition of a log has got. Finishing an item takes
// no lock here: admit and uncommitted look at the items' counters instead.
type offsets[T any, K comparable] struct {
	key   func(T) K
	spare []logEntry[T] // only admit uses it

	mu         sync.Mutex
	byKey      map[K]*logPartition[T, K]
	partitions []*logPartition[T, K] // the same, in the order of their first items
}

type logPartition[T any, K comparable] struct {
	key       K
	pending   []*logEntry[T] // the items after latest, less those that cannot matter
	compactAt int            // a length of pending
	latest    T              // finished, along with all before it
	advanced  bool           // since it was last handed to commit
	handed    bool           // to a commit that has not succeeded
}

type logEntry[T any] struct {
	counter
	upstream Receipt
	item     T
}

func (e *logEntry[T]) finish() {
	upstream := e.upstream
	e.upstream = Receipt{}
	upstream.Release()
}

func (o *offsets[T, K]) admit(item T, upstream Receipt) Receipt {
	key := usableKey("Checkpoint", o.key(item))
	if len(o.spare) == 0 {
		o.spare = make([]logEntry[T], pageSize)
	}
	e := &o.spare[0]
	o.spare = o.spare[1:]
	e.upstream, e.item = upstream, item

	o.mu.Lock()
	p := o.byKey[key]
	if p == nil {
		p = &logPartition[T, K]{key: key}
		o.byKey[key], o.partitions = p, append(o.partitions, p)
	}
	if p.pending = append(p.pending, e); len(p.pending) >= p.compactAt {
		p.compact()
	}
	o.mu.Unlock()
	return e.issue(e)
}

// compact advances latest. Of the finished items behind an unfinished one, it
// keeps only the last of each run, so memory follows the unfinished items.
func (p *logPartition[T, K]) compact() {
	var none T
	kept, lastFinished := p.pending[:0], false
	for _, e := range p.pending {
		finished := e.finished()
		switch {
		case finished && len(kept) == 0:
			p.latest, p.advanced, e.item = e.item, true, none
		case finished && lastFinished:
			kept[len(kept)-1].item, kept[len(kept)-1] = none, e
		default:
			kept, lastFinished = append(kept, e), finished
		}
	}
	clear(p.pending[len(kept):])
	p.pending, p.compactAt = kept, 2*len(kept)+16
}

// uncommitted returns the latest item of each partition that needs a commit.
func (o *offsets[T, K]) uncommitted() (latest []T) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.partitions {
		if len(p.pending) > 0 && p.pending[0].finished() {
			p.compact()
		}
		if p.advanced || p.handed {
			p.advanced, p.handed = false, true
			latest = append(latest, p.latest)
		}
	}
	return latest
}

// committed follows a successful commit of what uncommitted last returned.
func (o *offsets[T, K]) committed() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partitions = slices.DeleteFunc(o.partitions, func(p *logPartition[T, K]) bool {
		p.handed = false
		idle := len(p.pending) == 0 && !p.advanced
		if idle {
			delete(o.byKey, p.key)
		}
		return idle
	})
}
