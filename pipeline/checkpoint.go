package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Checkpoint is [Track] for a log with offsets. For each partition that has
// advanced, it gives commit the latest item that is finished along with all
// before it in that partition. Resuming after those items loses nothing.
//
// It commits every so often, on a goroutine of its own, so commits neither overlap
// nor hold up items. It does so once more when the run ends, however it ends,
// unless nothing has advanced. The context of that last commit never ends, so
// give commit a timeout of its own. An error from commit fails the run, and is
// joined to the run's own error if there is one.
func Checkpoint[T any, K comparable](s Stream[T], partition func(T) K, every time.Duration,
	commit func(ctx context.Context, latest []T) error,
) Stream[T] {
	check(partition != nil, "Checkpoint", "nil function")
	check(every > 0, "Checkpoint", "the time between commits must be positive")
	return issuing(s, calling(declare("Checkpoint", s.node), commit), func(st *stage) func(T, Receipt) Receipt {
		offsets := &offsets[T, K]{key: partition, byKey: map[K]*logPartition[T, K]{}}
		commitEvery(st, every, func(ctx context.Context) error {
			latest := offsets.uncommitted()
			if len(latest) == 0 {
				return nil
			}
			if err := commit(ctx, latest); err != nil {
				return fmt.Errorf("commit: %w", err)
			}
			offsets.committed()
			return nil
		})
		return offsets.admit
	})
}

// commitEvery calls commit until the run is over, and then once more. It outlives
// the stage, whose items go on finishing downstream. Only an abort interrupts a
// commit, and the last one then makes up for it.
func commitEvery(st *stage, every time.Duration, commit func(context.Context) error) {
	ctx, interrupt := context.WithCancel(st.parent)
	over, returned := make(chan struct{}), make(chan struct{})
	var failed error // read once returned is closed
	go func() {
		defer close(returned)
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		st.protect(func() {
			for {
				select {
				case <-over:
					return
				case <-ticker.C:
				}
				if st.live.Err() != nil {
					return
				}
				if err := commit(ctx); err != nil && !hasEnded(ctx) {
					failed = err
					failure := st.blame(err)
					st.recordLate(failure) // in case the run has its own
					st.record(failure)
					return
				}
			}
		})
	}()
	st.atEnd(func(reason error) {
		defer interrupt()
		if reason != ErrUnfinished { //nolint:errorlint // the run's own error may wrap it
			interrupt()
		}
		close(over)
		<-returned
		st.protect(func() {
			if err := commit(context.WithoutCancel(st.parent)); err != nil && (failed == nil || err.Error() != failed.Error()) {
				st.recordLate(st.blame(err))
			}
		})
	})
}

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
