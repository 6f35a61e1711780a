package pgdb

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A silence is the error of a server that has not answered for so long.
type silence time.Duration

func (s silence) Error() string {
	return fmt.Sprintf("the database has not answered for %v", time.Duration(s))
}

func (silence) Unwrap() error { return os.ErrDeadlineExceeded }

// IsTransient reports whether err may pass by itself: the server is out of
// reach, restarting, full, slow, or not promoted yet. The statement that failed
// may have been committed all the same.
func IsTransient(err error) bool {
	if IsStandby(err) {
		return true
	}
	switch code := SQLState(err); code {
	case "":
		_, network := errors.AsType[net.Error](err)
		return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
	case "25P03", // idle_in_transaction_session_timeout
		"25P04", // transaction_timeout
		"53300", // too_many_connections
		"57014", // query_canceled, by statement_timeout or an administrator
		"57P01", // admin_shutdown
		"57P02", // crash_shutdown
		"57P03", // cannot_connect_now
		"57P05": // idle_session_timeout
		return true
	default:
		return strings.HasPrefix(code, "08") && code != "08P01" // connection exceptions, bar protocol_violation
	}
}

// IsNotReady reports whether err is transient by a server's own word. Unlike a
// refused or silent connection, it shows that the address is a database's.
func IsNotReady(err error) bool { return IsStandby(err) || SQLState(err) != "" && IsTransient(err) }

// IsStandby reports whether err comes from a server that takes no writes. Its
// connections should be dropped, since another server may be the one promoted.
func IsStandby(err error) bool {
	return SQLState(err) == "25006" || // read_only_sql_transaction
		errors.Is(err, pgconn.ErrReadOnlyConnection) || errors.Is(err, pgconn.ErrStandbyConnection) // target_session_attrs
}

func isConflict(err error) bool {
	switch SQLState(err) {
	case "40001", // serialization_failure
		"40P01", // deadlock_detected
		"55P03": // lock_not_available, where lock_timeout is set
		return true
	}
	return false
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

// SQLState returns the code of an error that the server sent, or "".
func SQLState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
