package pgsem

var MigrationFrom1 = schema.Migrations[1]
