//go:build race

package rwlock_test

import (
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The race is made in a child process, since it fails the test that has it.
func TestRaceDetectorSeesAWriteUnderAReadLock(t *testing.T) {
	const inChild = "RWLOCK_TEST_RACE"
	eachLock(t, func(t *testing.T, _ string, newLock func() lock) {
		if os.Getenv(inChild) != "" {
			writeUnderReadLocks(newLock())
			return
		}
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1", "GORACE=atexit_sleep_ms=0")
		out, err := child.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(out), "DATA RACE")
	})
}

func writeUnderReadLocks(l lock) {
	var readers sync.WaitGroup
	shared := 0
	for i := range 2 {
		readers.Go(func() {
			// Apart in time, with nothing that the detector counts as ordering.
			time.Sleep(time.Duration(i) * 20 * time.Millisecond)
			l.RLocker().Lock()
			shared++
			l.RUnlock()
		})
	}
	readers.Wait()
}
