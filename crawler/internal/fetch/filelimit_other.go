//go:build !unix

package fetch

// fileLimit returns how many files the process may have open.
func fileLimit() int { return ampleFiles }
