// Package fleet measures crawls on PostgreSQL: beside SQLite, and with several
// processes. Each benchmark starts a throwaway cluster on the same machine.
package fleet
