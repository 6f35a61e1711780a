// Package trouble names the failures on the crawler's own side. They say nothing
// about a URL, but leave undone what the user asked for.
package trouble

import (
	"errors"
	"strings"
)

// Stores keep these messages in the causes of skipped URLs, so they must not change.
var (
	ErrExhausted = errors.New("this machine ran out of resources")
	ErrProxy     = errors.New("the proxy cannot be used")
)

// IsCause reports whether the recorded cause of a skipped URL is such a failure.
func IsCause(cause string) bool {
	return strings.Contains(cause, ErrExhausted.Error()) || strings.Contains(cause, ErrProxy.Error())
}
