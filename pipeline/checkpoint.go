package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Checkpoint commits the offsets of a log, such as a Kafka topic. For each
// partition that has advanced, it gives commit the latest item that is finished, in
// the sense of [Track], along with all before it in that partition. Resuming after
// those items loses nothing.
//
// It commits once in each interval, on a goroutine of its own, so commits neither
// overlap nor hold up items. It does so once more when the run ends, however it ends,
// unless nothing has advanced. The context of that last commit never ends, so
// give commit a timeout of its own. An error from commit fails the run, and is
// joined to the run's own error if there is one.
func Checkpoint[T any, K comparable](s Stream[T], partition func(T) K, every time.Duration,
	commit func(ctx context.Context, latest []T) error,
) Stream[T] {
	check(partition != nil, "Checkpoint", "nil function")
	check(every > 0, "Checkpoint", "the time between commits must be positive")
	return withNewReceipts(s, withFunc(declare("Checkpoint", s.node), commit), func(st *stage) func(T, Receipt) Receipt {
		offsets := &offsets[T, K]{key: partition, byKey: map[K]*logPartition[T, K]{}}
		st.startReporter(func(ctx context.Context, over <-chan struct{}) {
			commitEvery(ctx, st, every, over, func(ctx context.Context) error {
				latest := offsets.uncommitted()
				if len(latest) == 0 {
					return nil
				}
				err := commit(ctx, latest)
				if err == nil {
					offsets.committed()
				}
				return err
			})
		})
		return offsets.admit
	})
}

// commitEvery calls commit until the run is over or aborted, and once more when it
// is over. That last commit makes up for one that the end of ctx interrupted.
func commitEvery(ctx context.Context, st *stage, every time.Duration, over <-chan struct{}, commit func(context.Context) error) {
	var failed error
	defer st.protect(func() {
		<-over
		if err := commit(context.WithoutCancel(ctx)); err != nil && !errors.Is(err, failed) {
			st.failReport(fmt.Errorf("commit: %w", err))
		}
	})
	st.protect(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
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
				st.failReport(fmt.Errorf("commit: %w", err))
				return
			}
		}
	})
}
