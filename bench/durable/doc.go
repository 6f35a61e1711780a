// Package durable measures durable jobs beside River and goqite. Every commit is
// synced to disk: PostgreSQL is a throwaway cluster on the same machine with its
// default settings, and SQLite a file in WAL mode with synchronous=FULL.
package durable
