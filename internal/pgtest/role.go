package pgtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// A Role is a user without special rights, to whom the server's limits apply.
type Role struct {
	Name string
	// URL reaches the database as this role.
	URL string

	adminURL string
}

// NewRole creates a role that may create schemas in a database that this package made.
func NewRole(tb testing.TB, databaseURL string) Role {
	tb.Helper()
	name := fmt.Sprint("role", rand.Uint64()) // roles belong to the whole cluster
	r := Role{Name: name, URL: databaseURL + "&user=" + name, adminURL: databaseURL}
	r.administer(tb, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s';
		DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %%I TO %[1]s', current_database()); END $$`, name, Password))
	return r
}

// Alter applies a clause of ALTER ROLE. With CONNECTION LIMIT 0 the server treats
// the role as a full one treats everybody: it refuses only new connections.
func (r Role) Alter(tb testing.TB, clause string) {
	tb.Helper()
	r.administer(tb, "ALTER ROLE "+r.Name+" "+clause)
}

func (r Role) administer(tb testing.TB, script string) {
	tb.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, r.adminURL)
	require.NoError(tb, err)
	_, err = conn.Exec(ctx, script)
	require.NoError(tb, errors.Join(err, conn.Close(ctx)))
}
