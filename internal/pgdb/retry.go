package pgdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// IsTransient reports whether err may pass by itself: the server is out of
// reach, restarting or full. The statement that failed may have been committed
// all the same.
func IsTransient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "25P03", // idle_in_transaction_session_timeout
			"53300", // too_many_connections
			"57P01", // admin_shutdown
			"57P02", // crash_shutdown
			"57P03", // cannot_connect_now
			"57P05": // idle_session_timeout
			return true
		}
		return strings.HasPrefix(refusal.Code, "08") && refusal.Code != "08P01" // connection exceptions, bar protocol_violation
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// Retry calls try until it succeeds, fails for good, has been failing for longer
// than patience, or ctx ends. try must be safe to repeat after a commit whose
// answer was lost.
func Retry(ctx context.Context, patience time.Duration, try func() error) error {
	failingSince := time.Now()
	err := RetryConflicts(try)
	if !isTimeout(err) { // it may have been working well until now
		failingSince = time.Now()
	}
	pause := 2 * time.Millisecond
	for IsTransient(err) && ctx.Err() == nil && time.Since(failingSince) <= patience {
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
		err, pause = RetryConflicts(try), min(2*pause, 500*time.Millisecond)
	}
	return err
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

var conflicts = []string{
	"40001", // serialization_failure
	"40P01", // deadlock_detected
	"55P03", // lock_not_available, where lock_timeout is set
}

// RetryConflicts calls try again for as long as the server rolls it back in
// favour of another transaction.
func RetryConflicts(try func() error) error {
	for {
		err := try()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || !slices.Contains(conflicts, refusal.Code) {
			return err
		}
	}
}
