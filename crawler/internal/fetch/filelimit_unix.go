//go:build unix

package fetch

import "syscall"

// fileLimit returns how many files the process may have open.
func fileLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return ampleFiles
	}
	return int(min(limit.Cur, ampleFiles))
}
