package pgdb

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// minConnectTimeout allows for TLS and authentication, which take far longer
	// than a statement.
	minConnectTimeout = 2 * time.Second
	// goodbyeTimeout bounds the last message on a connection.
	goodbyeTimeout = time.Second

	closeSocketsKey = "braid: close sockets" // in a connection's custom data
)

// sessionSettings overrides what the user has chosen for other work. Statements
// must see what was committed while they waited for a lock. The call's timeout
// bounds that wait, which a lock_timeout would start again without end. And a
// statement_timeout would end a procedure's wait for a synchronous replica as if
// the commit had reached it.
const sessionSettings = `SELECT set_config(name, value, false)
	FROM (VALUES ('default_transaction_isolation', 'read committed'), ('lock_timeout', '0'), ('statement_timeout', '0'))
		wanted (name, value)
	WHERE current_setting(name) <> value`

// A dialer opens and closes connections as the user's pool would.
type dialer struct{ config *pgxpool.Config }

func newDialer(config *pgxpool.Config, deliver pgconn.NotificationHandler) dialer {
	config.MaxConns, config.MinConns, config.MinIdleConns = 1, 0, 0
	config.ConnConfig.OnNotification = deliver
	// This handler does not wait for a silent server, and leaves a connection
	// usable when it ends a wait for notifications.
	config.ConnConfig.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()}
	}
	return dialer{config}
}

// dial takes a connection out of a pool made for the purpose, since only a pool
// runs the user's hooks. timeout is for each host, unless the user has set one.
func (d dialer) dial(ctx context.Context, timeout time.Duration) (_ *pgx.Conn, err error) {
	config := d.config.Copy()
	sockets, closeSockets := context.WithCancel(context.Background())
	config.ConnConfig.DialFunc = closingWith(sockets, config.ConnConfig.DialFunc)
	defer func() {
		if err != nil {
			closeSockets()
		}
	}()
	perHost := cmp.Or(config.ConnConfig.ConnectTimeout, max(timeout, minConnectTimeout))
	config.ConnConfig.ConnectTimeout = perHost
	ctx, cancel := context.WithTimeout(ctx, perHost*time.Duration(2+len(config.ConnConfig.Fallbacks))) // the hooks get a share
	defer cancel()
	source, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	pooled, err := source.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	conn.PgConn().CustomData()[closeSocketsKey] = closeSockets
	if err := command(sessionSettings)(ctx, conn); err != nil {
		d.hangUp(conn)
		return nil, err
	}
	return conn, nil
}

func (d dialer) hangUp(conn *pgx.Conn) {
	if d.config.BeforeClose != nil {
		d.config.BeforeClose(conn)
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed even if the goodbye fails
	CloseIfBroken(conn)
	select {
	case <-conn.PgConn().CleanupDone():
	case <-ctx.Done():
	}
	conn.PgConn().CustomData()[closeSocketsKey].(context.CancelFunc)()
	<-conn.PgConn().CleanupDone()
}

// closingWith returns a dial whose attempts and sockets end with life. pgx asks
// the server to cancel a broken connection's statement on a second socket, and
// would wait 15 s for a silent one.
func closingWith(life context.Context, dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		socket, err := dial(ctx, network, address)
		if err == nil {
			context.AfterFunc(life, func() { _ = socket.Close() }) // it may be closed already
		}
		return socket, err
	}
}

// CloseIfBroken closes the socket of a connection that pgx has given up. pgx
// would wait 15 s for the server to close it, and a pool would keep its place
// for that long. It suits [pgxpool.Config.BeforeClose].
func CloseIfBroken(conn *pgx.Conn) {
	if conn.IsClosed() {
		_ = conn.PgConn().Conn().Close() // it may be closed already
	}
}
