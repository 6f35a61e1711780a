package sqlite

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// fillLog commits about 400 pages, one commit each step, to a log that should
// start again after 40. It returns the most pages that the log's file had.
func fillLog(x testStore, step time.Duration) (pages int64) {
	x.writer.log.every = 40
	for id := range 40 {
		time.Sleep(step)
		require.NoError(x.t, x.writer.write(x.t.Context(), func() error {
			return x.writer.sql.exec(`INSERT INTO links (id, follow, targets) VALUES (?, 0, ?)`, id+2, []byte(strings.Repeat("x", 64<<10)))
		}))
	}
	info, err := os.Stat(x.path + "-wal")
	require.NoError(x.t, err)
	return info.Size() / 8192
}

// keepReading starts readers that each take hold for a transaction, over and
// over, staggered so that one is always open.
func keepReading(x testStore, readers int, hold time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(x.t.Context())
	var group errgroup.Group
	for i := range readers {
		group.Go(func() (err error) {
			for time.Sleep(hold * time.Duration(i) / time.Duration(readers)); err == nil; {
				err = x.read(ctx, func(sql *statements) error {
					_, _, err := readCounts(sql)
					time.Sleep(hold)
					return err
				})
			}
			return err
		})
	}
	return func() {
		cancel()
		assert.ErrorIs(x.t, group.Wait(), context.Canceled)
	}
}

func TestLogStaysShortWhileReadsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTestStore(t)
		defer keepReading(x, 3, 50*time.Millisecond)()
		assert.Less(t, fillLog(x, 10*time.Millisecond), int64(60))
	})
}

func TestLogIsCopiedLongBeforeItIsFull(t *testing.T) {
	x := newTestStore(t)
	require.NoError(t, x.writer.write(t.Context(), func() error {
		return x.writer.sql.exec(`INSERT INTO links (id, follow, targets) VALUES (2, 0, zeroblob(?))`, logStep*8192)
	}))
	x.writer.log.wait()
	info, err := os.Stat(x.path)
	require.NoError(t, err)
	assert.Greater(t, info.Size(), int64(logStep*8192))
}

func TestLongReadHardlyDelaysWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTestStore(t)
		defer keepReading(x, 1, time.Hour)()
		synctest.Wait()
		start := time.Now()
		assert.Greater(t, fillLog(x, 0), int64(320), "the reader is in the way")
		assert.Less(t, time.Since(start), 5*logPatience)
	})
}
