package pgtest

import (
	"os"
	"syscall"
)

// nobody is the user and group that Linux reserves for owning nothing.
const nobody = 65534

// An account is who the server runs as.
type account struct{ credential *syscall.Credential }

// serverAccount gives dir to an account that PostgreSQL agrees to run as,
// which root is not.
func serverAccount(dir string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	return account{&syscall.Credential{Uid: nobody, Gid: nobody}}, os.Chown(dir, nobody, nobody)
}

// processAttributes also ends the server if the test binary dies first.
func (a account) processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.credential, Pdeathsig: syscall.SIGQUIT}
}
