package main

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type service struct {
	*testing.T
	db         *sql.DB
	path, addr string
	stop       func() // returns when the service no longer listens
}

// A watchedListener calls closed when it is.
type watchedListener struct {
	net.Listener
	closed func()
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

func start(t *testing.T) service {
	path := filepath.Join(t.TempDir(), "users.db")
	db, err := open(path)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	stopped, stop := context.WithCancel(t.Context())
	ended, closed := make(chan error), make(chan struct{})
	watched := watchedListener{listener, sync.OnceFunc(func() { close(closed) })}
	go func() { ended <- serve(context.WithoutCancel(stopped), watched, db, stopped.Done()) }()
	t.Cleanup(func() {
		assert.NoError(t, <-ended)
		assert.NoError(t, db.Close())
	})
	return service{t, db, path, listener.Addr().String(), func() { stop(); <-closed }}
}

// post returns the status and the body of the answer, or else the error.
func (s service) post(ctx context.Context, name string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.addr+"/users/"+name, nil)
	if err != nil {
		return err.Error()
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(s, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

// lock makes the service's writes wait until unlock is called.
func (s service) lock() (unlock func()) {
	tx, err := s.db.BeginTx(s.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
	require.NoError(s, err)
	return func() { require.NoError(s, tx.Rollback()) }
}

func TestCallersShareCommitsAndEachGetsItsOwnAnswer(t *testing.T) {
	s := start(t)
	const names = 50
	var answers [names][2]string
	var callers sync.WaitGroup
	sent := make(chan struct{}, 2*names)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) { sent <- struct{}{} },
	})
	unlock := s.lock()
	for i := range 2 * names {
		callers.Go(func() { answers[i/2][i%2] = s.post(ctx, fmt.Sprint("user", i/2)) })
	}
	for range 2 * names {
		<-sent
	}
	unlock()
	callers.Wait()

	for i, pair := range answers {
		var id int
		require.NoError(t, s.db.QueryRow(`SELECT id FROM users WHERE name = ?`, fmt.Sprint("user", i)).Scan(&id))
		assert.ElementsMatch(t, []string{fmt.Sprintln(201, id), "409 the name is taken\n"}, pair)
	}
	file, err := os.ReadFile(s.path)
	require.NoError(t, err)
	commits := binary.BigEndian.Uint32(file[24:]) // SQLite's file change counter
	assert.Less(t, int(commits), names)
}

func TestFailedWriteFailsItsCallersAndNotTheService(t *testing.T) {
	s := start(t)
	_, err := s.db.Exec(`CREATE TRIGGER fail BEFORE INSERT ON users WHEN new.name = 'bob' BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
	require.NoError(t, err)
	assert.Equal(t, "503 the name could not be saved\n", s.post(t.Context(), "bob"))
	assert.Equal(t, "201 1\n", s.post(t.Context(), "ada"))
}

func TestStopAnswersTheRequestUnderWay(t *testing.T) {
	s := start(t)
	unlock := s.lock()
	answer := make(chan string)
	go func() { answer <- s.post(t.Context(), "ada") }()
	writing := func() bool { return s.db.Stats().InUse == 2 } // the lock has the other connection
	require.Eventually(t, writing, time.Minute, time.Millisecond)
	s.stop()
	unlock()
	assert.Equal(t, "201 1\n", <-answer)
}
