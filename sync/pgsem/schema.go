package pgsem

import (
	"embed"

	"github.com/braid/braid/internal/pgdb"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var schema = pgdb.Schema{
	Name:       "braid_pgsem",
	Version:    2,
	DDL:        script("semaphores", "queues", "functions"),
	Migrations: map[int]string{1: script("from1_before", "queues", "from1_after", "functions")},
}

func script(names ...string) (joined string) {
	for _, name := range names {
		text, err := sqlFiles.ReadFile("sql/" + name + ".sql")
		if err != nil {
			panic(err)
		}
		joined += string(text)
	}
	return joined
}
