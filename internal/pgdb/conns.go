package pgdb

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/internal/sleep"
)

const (
	maxConns    = 4
	maxOrdinary = maxConns - 1 // calls at a time that are not urgent

	redialPause = 250 * time.Millisecond // after a refusal, while another connection works
	trimPeriod  = time.Minute
)

// A connSet lends connections to calls. It differs from a pgxpool in that it
// never gives up its last connection, shares what it has when the server refuses
// more, has a line for urgent calls, and loses no place to a silent server.
//
// A connection is idle, suspect or lent. When one fails, the idle ones become
// suspect: after a failover they would each hang for a timeout. They are used
// again only if no new one can be had.
type connSet struct {
	dialer
	onShortage func()          // there is no connection, and none could be made
	open       context.Context // ends at close
	shut       context.CancelFunc
	background sync.WaitGroup

	mu               sync.Mutex
	idle, suspect    []*pgx.Conn // the latest used last
	lent, ordinary   int         // all lent connections, and those with ordinary calls
	peak             int         // of lent, since the last trim
	urgentLine, line []*waiter
	dialed           time.Time // when the latest dial began; zero once it is over
	refused          time.Time // when one last failed
	answered         time.Time // when an ordinary call last got through
}

type waiter struct {
	Call
	ready chan struct{} // closed when conn or err is set
	conn  *pgx.Conn
	err   error
}

func newConnSet(d dialer, onShortage func()) *connSet {
	s := &connSet{dialer: d, onShortage: onShortage}
	s.open, s.shut = context.WithCancel(context.Background())
	s.background.Go(s.keepTrim)
	return s
}

// get waits for a connection, which the caller gives back to put.
func (s *connSet) get(ctx context.Context, call Call) (*pgx.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &waiter{Call: call, ready: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	line := s.lineOf(call)
	*line = append(*line, w)
	s.dispatch()
	for since := time.Now(); w.conn == nil && w.err == nil; {
		if s.answered.After(since) {
			since = s.answered
		}
		left := call.Timeout - time.Since(since)
		if err := ctx.Err(); err != nil || left <= 0 {
			*line = slices.DeleteFunc(*line, func(other *waiter) bool { return other == w })
			if err == nil {
				err = silence(call.Timeout)
			}
			return nil, err
		}
		s.mu.Unlock()
		select {
		case <-w.ready:
		case <-ctx.Done():
		case <-time.After(left):
		}
		s.mu.Lock()
	}
	return w.conn, w.err
}

// put takes back a connection from a call that ended with err.
func (s *connSet) put(conn *pgx.Conn, call Call, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent--
	if !call.Urgent {
		s.ordinary--
		// Only this shows that the line moves. A server whose commits hang, or that
		// has a row locked, still takes connections and may answer urgent calls.
		if !IsTransient(err) {
			s.answered = time.Now()
		}
	}
	// The address of a standby may by now lead to the primary.
	if pg := conn.PgConn(); pg.IsClosed() || pg.IsBusy() || pg.TxStatus() != 'I' || IsStandby(err) {
		s.discard(conn)
		s.suspectIdle()
	} else {
		s.keep(conn)
	}
	s.dispatch()
}

// adopt takes over a connection that works.
func (s *connSet) adopt(conn *pgx.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(conn)
	s.dispatch()
}

// doubt reports that some other connection to the server has failed.
func (s *connSet) doubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspectIdle()
}

func (s *connSet) close() {
	s.shut()
	s.mu.Lock()
	s.discard(slices.Concat(s.idle, s.suspect)...)
	s.idle, s.suspect = nil, nil
	s.mu.Unlock()
	s.background.Wait()
}

// keepTrim closes the connections that a whole period has not needed, bar one.
func (s *connSet) keepTrim() {
	for sleep.For(s.open, trimPeriod) == nil {
		s.trim()
	}
}

func (s *connSet) trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	spare := max(0, len(s.idle)+s.lent-max(s.peak, 1))
	s.discard(s.idle[:spare]...)
	s.idle, s.peak = slices.Delete(s.idle, 0, spare), s.lent
}

func (s *connSet) add(began time.Time, timeout time.Duration) {
	conn, err := s.dial(s.open, timeout)
	s.mu.Lock()
	defer s.mu.Unlock()
	latest := s.dialed.Equal(began)
	if latest {
		s.dialed = time.Time{}
	}
	if err == nil {
		s.discard(s.suspect...)
		s.suspect = nil
		s.keep(conn)
	} else if latest {
		s.makeDo(err)
	}
	s.dispatch()
}

// The methods below need the mutex.

func (s *connSet) lineOf(call Call) *[]*waiter {
	if call.Urgent {
		return &s.urgentLine
	}
	return &s.line
}

// dispatch lends idle connections to the waiters in order, and dials for the
// first one that is left.
func (s *connSet) dispatch() {
	for len(s.urgentLine) > 0 || len(s.line) > 0 && s.ordinary < maxOrdinary {
		line := s.lineOf(Call{Urgent: len(s.urgentLine) > 0})
		w := (*line)[0]
		if len(s.idle) == 0 {
			s.grow(w.Timeout)
			return
		}
		*line = (*line)[1:]
		w.conn, s.idle = s.idle[len(s.idle)-1], s.idle[:len(s.idle)-1]
		s.lent++
		s.peak = max(s.peak, s.lent)
		if !w.Urgent {
			s.ordinary++
		}
		close(w.ready)
	}
}

// grow starts a dial if one is of use. One that is older than timeout may be
// hanging or merely slow, so it is left to run beside the new one.
func (s *connSet) grow(timeout time.Duration) {
	now := time.Now()
	if s.lent == maxConns || now.Sub(s.dialed) < timeout || s.lent > 0 && now.Sub(s.refused) < redialPause {
		return
	}
	s.dialed = now
	s.background.Go(func() { s.add(now, timeout) })
}

// makeDo falls back on the connections that there are after a failed dial. If
// there are none, the waiters get its error.
func (s *connSet) makeDo(err error) {
	s.refused = time.Now()
	s.idle, s.suspect = append(s.suspect, s.idle...), nil
	if len(s.idle)+s.lent > 0 {
		return
	}
	for _, w := range slices.Concat(s.urgentLine, s.line) {
		w.err = err
		close(w.ready)
	}
	s.urgentLine, s.line = nil, nil
	s.onShortage()
}

func (s *connSet) keep(conn *pgx.Conn) {
	if s.open.Err() != nil || len(s.idle)+s.lent >= maxConns {
		s.discard(conn)
	} else {
		s.idle = append(s.idle, conn)
	}
}

func (s *connSet) suspectIdle() { s.suspect, s.idle = append(s.suspect, s.idle...), nil }

func (s *connSet) discard(conns ...*pgx.Conn) {
	for _, conn := range conns {
		s.background.Go(func() { s.hangUp(conn) })
	}
}
