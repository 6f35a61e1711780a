//go:build !linux

package pgtest

import "syscall"

// An account is who the server runs as: here, always the current user.
type account struct{}

func serverAccount(string) (account, error) { return account{}, nil }

func (account) processAttributes() *syscall.SysProcAttr { return nil }
