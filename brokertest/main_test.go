//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// backlog is more than the pipeline holds, and less than the client prefetches.
const backlog = 1500

// startBlocked starts a consumer whose writes wait until unlock is called. It
// returns when the consumer has been sent the backlog and has begun on it.
func (f *fixture) startBlocked() (_ *process, unlock func()) {
	f.publish(backlog)
	unlock = f.lock()
	p := f.start()
	f.await("the deliveries", func() bool { return f.sent() >= backlog })
	f.await("the acknowledgement of a dropped message", func() bool { return len(f.acknowledged()) > 0 })
	return p, unlock
}

func TestSIGTERMFinishesEveryDeliveredMessage(t *testing.T) {
	f := newFixture(t)
	p, unlock := f.startBlocked()
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	f.await("the consumer to unsubscribe", func() bool { return f.sent() < backlog })
	f.publish(10) // too late for this consumer
	unlock()
	require.NoError(t, p.Wait())

	f.await("the acknowledgements", func() bool { return len(f.acknowledged()) == backlog })
	const debug, malformed = backlog / 5, backlog / 100
	assert.Len(t, f.written(), backlog-debug-malformed)
	assert.Contains(t, p.output.String(), fmt.Sprintf("\n%d saved\n", backlog-debug-malformed))
	assert.Equal(t, malformed, strings.Count(p.output.String(), "rejected"))
	f.finish()
}

func TestFailedWriteHandsBackEveryUnfinishedMessage(t *testing.T) {
	f := newFixture(t)
	f.exec(`CREATE TRIGGER fail BEFORE INSERT ON events WHEN new.id = 333 BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
	naks := make(chan *nats.Msg, 10*backlog)
	_, err := f.js.Conn().ChanSubscribe(server.JSAdvisoryConsumerMsgNakPre+".>", naks)
	require.NoError(t, err)
	p, unlock := f.startBlocked()
	unlock()
	require.EqualError(t, p.Wait(), "exit status 1")
	assert.Contains(t, p.output.String(), "disk full")
	assert.NotEmpty(t, f.written())
	assert.NotContains(t, f.written(), 333)

	answered := map[int]bool{}
	f.await("an answer to each message", func() bool {
		for len(naks) > 0 {
			var nak server.JSConsumerDeliveryNakAdvisory
			require.NoError(t, json.Unmarshal((<-naks).Data, &nak))
			answered[int(nak.StreamSeq)] = true
		}
		for _, id := range f.acknowledged() {
			answered[id] = true
		}
		return len(answered) == backlog
	})
	f.exec(`DROP TRIGGER fail`)
	f.finish()
}

func TestKillDuringABlockedWriteLosesNothing(t *testing.T) {
	f := newFixture(t)
	p, unlock := f.startBlocked()
	f.kill(p)
	unlock()
	assert.Empty(t, f.written())
	f.finish()
}

// Each consumer is killed as soon as it is seen to have written something, which
// finds it at any point in its commits and acknowledgements.
func TestKillsAtFullSpeedLoseNothing(t *testing.T) {
	f := newFixture(t)
	for range 5 {
		f.publish(backlog / 2)
		before := len(f.written())
		p := f.start()
		f.await("a write", func() bool { return len(f.written()) > before })
		f.kill(p)
		t.Logf("killed with %d of %d messages acknowledged", len(f.acknowledged()), f.published)
	}
	f.finish()
}
