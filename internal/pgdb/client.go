package pgdb

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Client reaches the database of a user's pool through a few connections of
// its own: at most four for calls, and one that listens. So nothing that the
// user does with the pool can hold it up. Its transactions are read committed,
// and only [Call.Timeout] limits their time, whatever the server prefers. It is
// safe for concurrent use.
type Client struct {
	conns     *connSet
	listening *listening
}

var clients Registry[*pgxpool.Pool, *Client]

// Share returns the one client of a pool. It takes the pool's settings and
// hooks, and none of its connections. The last release closes the client, and
// must come after its calls have returned.
func Share(pool *pgxpool.Pool) (client *Client, release func()) {
	return clients.Use(pool, func() (*Client, func()) {
		l := newListening()
		l.conns = newConnSet(newDialer(pool.Config(), l.deliver), l.handOver)
		return &Client{l.conns, l}, l.conns.close
	})
}

// A Call says how [Client.Do] treats some statements.
type Call struct {
	// Timeout is how long the server may be silent. It bounds the statements, and
	// any stretch of the wait for a connection in which no ordinary call is answered.
	Timeout time.Duration
	// Urgent puts the call first in line, and lets it use a connection that
	// other calls leave free. It is meant for renewing leases.
	Urgent bool
	// Finish lets statements that have begun run on when the context ends, for a
	// caller that must learn what they did.
	Finish bool
}

// Do runs statements on a connection, and again if they lose a conflict with
// another transaction. They must leave no transaction open.
//
// An outage gives an error for which [IsTransient] holds, and makes the next
// call prefer a new connection. A server that refuses new connections is no
// outage while an old one works.
func (c *Client) Do(ctx context.Context, call Call, statements func(context.Context, *pgx.Conn) error) error {
	return RetryConflicts(func() (err error) {
		conn, err := c.conns.get(ctx, call)
		if err != nil {
			return err
		}
		defer func() { c.conns.put(conn, call, err) }()
		if call.Finish {
			return within(context.WithoutCancel(ctx), call.Timeout, conn, statements)
		}
		return within(ctx, call.Timeout, conn, statements)
	})
}

// within runs statements, and gives them up as a silence after timeout.
func within(ctx context.Context, timeout time.Duration, conn *pgx.Conn, statements func(context.Context, *pgx.Conn) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := statements(limited, conn)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return silence(timeout)
	}
	return err
}

// Querier returns a view of c in which each statement is one such call.
func (c *Client) Querier(call Call) Querier { return querier{c, call} }

type querier struct {
	client *Client
	call   Call
}

func (q querier) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = q.client.Do(ctx, q.call, func(ctx context.Context, conn *pgx.Conn) (err error) {
		tag, err = conn.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

func (q querier) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return rowFunc(func(dest ...any) error {
		return q.client.Do(ctx, q.call, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, sql, args...).Scan(dest...)
		})
	})
}

type rowFunc func(dest ...any) error

func (f rowFunc) Scan(dest ...any) error { return f(dest...) }
