package pgsem_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

var frozenTenants = flag.Int("frozen", 0, "how many semaphores a holder has when it freezes")

// smallBuffers dials as over a real network. Loopback would buffer megabytes.
var smallBuffers = net.Dialer{Control: func(_, _ string, socket syscall.RawConn) (failure error) {
	err := socket.Control(func(fd uintptr) {
		failure = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 536),
			syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096))
	})
	return errors.Join(err, failure)
}}

// A freezingConn stops reading once it has sent something that it is told to stop at.
type freezingConn struct {
	net.Conn
	stopsAt func(sent []byte) bool
	frozen  atomic.Bool
	thaw    <-chan struct{}
}

func (c *freezingConn) Write(b []byte) (int, error) {
	if c.stopsAt(b) {
		c.frozen.Store(true)
	}
	return c.Conn.Write(b)
}

func (c *freezingConn) Read(b []byte) (int, error) {
	if c.frozen.Load() {
		<-c.thaw
	}
	return c.Conn.Read(b)
}

// The server cannot finish sending a long answer to a client that does not read.
// If it had not committed by then, it would keep the locks on the requests.
func TestHolderThatFreezesDuringALargeRenewalBlocksNobody(t *testing.T) {
	if *frozenTenants == 0 {
		t.Skip("takes long: try -frozen 3000")
	}
	url := pgtest.URL(t)
	config, err := pgxpool.ParseConfig(url + "&default_query_exec_mode=exec")
	require.NoError(t, err)
	var freezing atomic.Bool
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := smallBuffers.DialContext(ctx, network, address)
		return &freezingConn{Conn: conn, thaw: t.Context().Done(), stopsAt: func(sent []byte) bool {
			return freezing.Load() && bytes.Contains(sent, []byte("braid_pgsem.renew"))
		}}, err
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)

	admin := connect(t, url)
	for i := range *frozenTenants {
		sem, err := pgsem.Open(t.Context(), pool, fmt.Sprint(i), 1, pgsem.TTL(4*shortTTL))
		require.NoError(t, err)
		t.Cleanup(func() { _ = sem.Close() })
		acquire(t, sem, 1)
	}
	// Renewals go in the order of the IDs.
	var first string
	require.NoError(t, admin.QueryRow(t.Context(),
		"SELECT name FROM braid_pgsem.semaphores ORDER BY id LIMIT 1").Scan(&first))
	rival, err := pgsem.Open(t.Context(), admin, first, 1)
	require.NoError(t, err)
	defer rival.Close()

	freezing.Store(true)
	acquire(t, rival, 1)
}
