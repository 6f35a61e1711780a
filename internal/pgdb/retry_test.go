package pgdb

import (
	"fmt"
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
)

func TestRetryGivesUpOnlyOnLastingFailure(t *testing.T) {
	for name, c := range map[string]struct {
		failure  error
		takes    time.Duration // each attempt
		failures int
		recovers bool
	}{
		"short outage":                    {&pgconn.PgError{Code: "57P03"}, 0, 5, true},
		"long outage":                     {&pgconn.PgError{Code: "57P03"}, 0, 100, false},
		"break late in a long query":      {io.ErrUnexpectedEOF, time.Minute, 1, true},
		"silence for all that time":       {os.ErrDeadlineExceeded, time.Minute, 1, false},
		"deadlocks, however many":         {&pgconn.PgError{Code: "40P01"}, time.Second, 100, true},
		"standby until it is promoted":    {&pgconn.PgError{Code: "25006"}, 0, 5, true},
		"no primary among the hosts":      {pgconn.ErrReadOnlyConnection, 0, 5, true},
		"cancelled by the server":         {&pgconn.PgError{Code: "57014"}, time.Minute, 1, true},
		"brief silence after a long line": {silence(time.Millisecond), time.Minute, 1, true},
		"wrong password, however quick":   {&pgconn.PgError{Code: "28P01"}, 0, 1, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			err := Retry(t.Context(), time.Second, func() error {
				time.Sleep(c.takes)
				if attempts++; attempts > c.failures {
					return nil
				}
				return fmt.Errorf("query: %w", c.failure)
			})
			if c.recovers {
				assert.NoError(t, err, name)
			} else {
				assert.ErrorIs(t, err, c.failure, name)
			}
		})
	}
}
