package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// IsURL reports whether name is meant as a PostgreSQL URL. If so, it may hold a
// password and should not be shown.
func IsURL(name string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":/")
	return found && (scheme == "postgres" || scheme == "postgresql")
}

// unambiguous matches a URL in which no stray @, / or ? could make part of a
// password pass for a user, host or database, which errors do show.
var unambiguous = regexp.MustCompile(`^(?i:postgres(?:ql)?)://` +
	`(?:[^:@/?]*(?::[^@/]*)?@)?` + // user and password
	`[^@/?]*` + // hosts and ports
	`(?:\?[^@]*|/[^@?]*(?:\?(?:[^@]|\b(?:user|password|sslpassword)=[^&]*)*)?)?$`) // database and parameters

var errBadURL = errors.New("postgres: the URL is not valid: check its port and parameters, " +
	"and write any @ / ? or % in the password as %40 %2F %3F or %25")

func parseURL(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	if !unambiguous.MatchString(url) {
		return nil, errBadURL
	}
	scheme, rest, _ := strings.Cut(url, ":")
	config, err := pgxpool.ParseConfig(strings.ToLower(scheme) + ":" + rest)
	if err == nil && !hasStrayPassword(config) {
		return config, nil
	}
	// pgx quotes the URL, and masks the password of a malformed one only as best
	// it can. A missing certificate file, for one, is safe to name.
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("postgres: %w", missing)
	}
	return nil, errBadURL
}

// hasStrayPassword reports whether a slip, such as & for ?, has put the parameter
// password inside a name.
func hasStrayPassword(config *pgxpool.Config) bool {
	c := config.ConnConfig
	return strings.Contains(c.Host+" "+c.Database, "password=")
}

// oneLine is an error without the repeated lines in which pgx lists its attempts
// to connect.
type oneLine struct{ error }

func (e oneLine) Error() string {
	lines := strings.Split(e.error.Error(), "\n\t")
	return strings.Join(slices.Compact(lines), " ")
}

func (e oneLine) Unwrap() error { return e.error }
