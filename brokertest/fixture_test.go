//go:build unix

package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/examples/consumer/events"
)

const (
	streamName, consumerName, subject = "EVENTS", "saver", "events"

	asConsumer = "BROKERTEST_AS_CONSUMER" // makes the test binary run main
	patience   = time.Minute              // for what is sure to happen
)

func TestMain(m *testing.M) {
	if os.Getenv(asConsumer) != "" {
		main()
		return
	}
	m.Run()
}

// Messages are numbered from 1, as the stream numbers them. The number is the
// event's ID, and decides what the consumer should do with it.
func isDebug(id int) bool     { return id%5 == 0 }
func isMalformed(id int) bool { return id%100 == 7 }
func isWanted(id int) bool    { return !isDebug(id) && !isMalformed(id) }

func payload(id int) []byte {
	level := "info"
	if isDebug(id) {
		level = "debug"
	}
	data := fmt.Appendf(nil, `{"id":%d,"level":%q,"text":"event %[1]d"}`, id, level)
	if isMalformed(id) {
		return data[:len(data)-1]
	}
	return data
}

// A fixture is a broker on loopback and the consumer's database.
//
// The stream is a work queue, from which the broker deletes a message when it is
// acknowledged, so its contents say which were. It redelivers nothing unasked
// before finish is called, so that no timer hides a missing answer.
type fixture struct {
	*testing.T
	server    *server.Server
	js        jetstream.JetStream
	stream    jetstream.Stream
	store     events.Store
	path      string
	published int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, path: filepath.Join(t.TempDir(), "events.db")}
	var err error
	f.server, err = server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	require.NoError(t, err)
	f.server.Start()
	t.Cleanup(func() { f.server.Shutdown(); f.server.WaitForShutdown() })
	require.True(t, f.server.ReadyForConnections(patience))

	conn, err := nats.Connect(f.server.ClientURL(), nats.Timeout(patience))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	f.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
	require.NoError(t, err)
	f.stream, err = f.js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: streamName, Subjects: []string{subject}, Retention: jetstream.WorkQueuePolicy,
	})
	require.NoError(t, err)
	f.redeliverAfter(time.Hour)

	f.store, err = events.Open(f.path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.store.Close()) })
	return f
}

func (f *fixture) redeliverAfter(wait time.Duration) {
	_, err := f.stream.CreateOrUpdateConsumer(f.Context(), jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: wait, MaxAckPending: -1,
	})
	require.NoError(f, err)
}

// await polls on the test's goroutine, so that met may fail the test.
func (f *fixture) await(what string, met func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(5 * time.Millisecond) {
		require.True(f, time.Now().Before(deadline), "still waiting for "+what)
	}
}

func (f *fixture) publish(count int) {
	for range count {
		f.published++
		_, err := f.js.PublishAsync(subject, payload(f.published))
		require.NoError(f, err)
	}
	f.await("the broker to store the messages", func() bool { return int(f.state().LastSeq) == f.published })
}

func (f *fixture) state() jetstream.StreamState {
	info, err := f.stream.Info(f.Context(), jetstream.WithDeletedDetails(true))
	require.NoError(f, err)
	return info.State
}

// acknowledged returns the messages that the broker has deleted, and fails the
// test if a wanted one among them is not written. It asks the broker first, so it
// is sound while the consumer runs.
func (f *fixture) acknowledged() (ids []int) {
	f.Helper()
	state := f.state()
	for id := 1; id < int(state.FirstSeq); id++ {
		ids = append(ids, id)
	}
	for _, seq := range state.Deleted {
		ids = append(ids, int(seq))
	}
	written := f.written()
	for _, id := range ids {
		if isWanted(id) && !written[id] {
			f.Fatalf("message %d is acknowledged and not written", id)
		}
	}
	return ids
}

// written returns the IDs in the database, and checks that their rows belong there.
func (f *fixture) written() map[int]bool {
	rows, err := f.store.Query(`SELECT id, text FROM events`)
	require.NoError(f, err)
	defer rows.Close()
	ids := map[int]bool{}
	for rows.Next() {
		var id int
		var text string
		if err := rows.Scan(&id, &text); err != nil || !isWanted(id) || text != fmt.Sprint("event ", id) {
			f.Fatalf("row (%d, %q), error %v", id, text, err)
		}
		ids[id] = true
	}
	require.NoError(f, rows.Err())
	return ids
}

func (f *fixture) exec(statement string) {
	_, err := f.store.Exec(statement)
	require.NoError(f, err)
}

// lock makes the consumer's writes wait until unlock is called.
func (f *fixture) lock() (unlock func()) {
	tx, err := f.store.BeginTx(f.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
	require.NoError(f, err)
	return func() { require.NoError(f, tx.Rollback()) }
}

// sent returns how many messages the broker has sent to the busiest subscription
// of a connection other than the test's own.
func (f *fixture) sent() (most int) {
	own, err := f.js.Conn().GetClientID()
	require.NoError(f, err)
	connections, err := f.server.Connz(&server.ConnzOptions{SubscriptionsDetail: true})
	require.NoError(f, err)
	for _, c := range connections.Conns {
		for _, sub := range c.SubsDetail {
			if c.Cid != own {
				most = max(most, int(sub.Msgs))
			}
		}
	}
	return most
}

// A process is the consumer. Its output may be read once it has been waited for.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func (f *fixture) start() *process {
	self, err := os.Executable()
	require.NoError(f, err)
	ctx, kill := context.WithTimeout(f.Context(), 2*patience)
	p := &process{Cmd: exec.CommandContext(ctx, self, f.server.ClientURL(), streamName, consumerName, f.path)}
	p.Env = append(os.Environ(), asConsumer+"=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	p.Stdout, p.Stderr = &p.output, &p.output
	require.NoError(f, p.Start())
	f.Cleanup(func() {
		kill()
		_ = p.Wait() // fails if the test has waited already
		if f.Failed() {
			f.Logf("consumer, %v:\n%s", p.ProcessState, &p.output)
		}
	})
	return p
}

// kill sends SIGKILL, and returns when the broker delivers to p no more.
func (f *fixture) kill(p *process) {
	require.NoError(f, p.Process.Kill())
	require.EqualError(f, p.Wait(), "signal: killed")
	f.await("the broker to drop the connection", func() bool { return f.server.NumClients() == 1 })
}

// finish runs a new consumer until the broker has no message left, and checks
// that every wanted one is written.
func (f *fixture) finish() {
	f.Helper()
	f.publish(1) // whose acknowledgement shows that the process handles signals
	p := f.start()
	f.redeliverAfter(500 * time.Millisecond)
	f.await("every acknowledgement", func() bool { return len(f.acknowledged()) == f.published })
	require.NoError(f, p.Process.Signal(syscall.SIGTERM))
	require.NoError(f, p.Wait())
}
