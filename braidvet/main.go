// Braidvet reports uses of Braid that compile but are silently wrong: a stream
// that is never run, a ticket, turn, lease or loan that is not released, an
// ignored error of Lock, Acquire or All, and emit on another goroutine.
//
// Usage:
//
//	go vet -vettool=$(which braidvet) ./...
//
// "braidvet help" lists the checks, and "braidvet help NAME" explains one. A
// comment "//braidvet:ignore reason" silences the reports for its own line, or
// for the next if it stands alone.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"

	"github.com/braid/braid/braidvet/internal/checks"
)

func main() {
	multichecker.Main(checks.UnrunStream, checks.LostHandle, checks.LockErr, checks.IterErr, checks.GoEmit)
}
