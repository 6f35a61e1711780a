package main

import (
	"context"
	"regexp"
	"strings"

	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

const defaultDatabase = "crawl.db"

// passwordSetting matches a password given by keyword, as libpq takes it in a
// URL's query and in a list of settings.
var passwordSetting = regexp.MustCompile(`(?i)password\s*=\s*[^&"]*`)

// A database is the value of --db.
type database string

func (db database) isPostgres() bool { return postgres.IsURL(string(db)) }

// open opens the store. Unless create is set, it must hold a crawl already.
func (db database) open(ctx context.Context, create bool) (store.Store, error) {
	switch {
	case db.isPostgres() && create:
		return postgres.Open(ctx, string(db))
	case db.isPostgres():
		return postgres.OpenExisting(ctx, string(db))
	case db == "" || strings.Contains(string(db), "://") || passwordSetting.MatchString(string(db)):
		// Taken for a file's name, it would put a password on the disk and the screen.
		return nil, usagef("--db takes the name of a file or a postgres:// URL")
	case create:
		return sqlite.Open(ctx, string(db))
	default:
		return sqlite.OpenExisting(ctx, string(db))
	}
}

// reportOutages has st say when a crawl starts to wait for its server, if it has one.
func reportOutages(st store.Store, log func(line string)) {
	if shared, ok := st.(*postgres.Store); ok {
		shared.OnOutage = func(cause error) { log("waiting for the database: " + cause.Error()) }
	}
}

// read calls use with the existing store.
func (db database) read(ctx context.Context, use func(store.Reader) error) error {
	st, err := db.open(ctx, false)
	if err != nil {
		return err
	}
	defer st.Close()
	return use(st)
}

// String names the store without showing a password.
func (db database) String() string {
	if db.isPostgres() {
		return "PostgreSQL"
	}
	return string(db)
}

// flag returns what a suggested command needs in order to use this store.
func (db database) flag() string {
	switch {
	case db == defaultDatabase:
		return ""
	case db.isPostgres():
		return " --db postgres://..."
	case strings.ContainsAny(string(db), " \t'\"$&;|<>()*?#`!"):
		return " --db '" + strings.ReplaceAll(string(db), "'", `'\''`) + "'"
	}
	return " --db " + string(db)
}
