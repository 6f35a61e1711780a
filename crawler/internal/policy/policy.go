// Package policy says what HTTP responses mean for a crawl: what is recorded,
// what is tried again, how long a host is left alone, and what robots.txt allows.
// It does no I/O, and reads no clock.
package policy

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/printable"
)

// A Verdict says why a URL gave no page. The zero Verdict is none.
type Verdict struct {
	Outcome store.Outcome
	Cause   string

	// Final means that another try would not change it. Otherwise the next run
	// tries again, and an old copy is kept meanwhile.
	Final bool
}

// Failure returns the verdict on a response that has neither a page nor a redirect.
func Failure(r *fetch.Response) Verdict {
	v := Verdict{Outcome: store.Broken, Cause: Describe(r)}
	switch {
	case r.IsOwnFault():
		v.Outcome = store.Skipped
	case r.Throttled:
		v.Outcome = store.Throttled
	default:
		v.Final = !r.Passing && r.Status != 0 // with no answer, the fault may well be on our side
	}
	return v
}

var signInURL = regexp.MustCompile(`(?i)[/._-](log[_-]?[io]n|sign[_-]?in|sso|o?auth2?|authorize|saml)([/._?-]|$)`)

// WantsCredentials returns how a response refuses a visitor who is not signed in,
// or "" if it does not.
func WantsCredentials(url string, r *fetch.Response) (cause string) {
	switch {
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status == http.StatusProxyAuthRequired:
		return Describe(r)
	case signInURL.MatchString(r.Location) && !signInURL.MatchString(url):
		path, _, _ := strings.Cut(weburl.Target(r.Location), "?") // the query may hold a token
		return "it redirects to the sign-in page " + weburl.Origin(r.Location) + path
	}
	return ""
}

// Describe says, in printable text, what is wrong with a response.
func Describe(r *fetch.Response) string {
	if r.Err != nil {
		return Printable(r.Err)
	}
	status := strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
	if r.Hint != "" {
		return status + "; " + printable.Line(r.Hint)
	}
	return status
}

// Printable returns the message of an error that may quote a server.
func Printable(err error) string { return printable.Line(fmt.Sprintf("%.500s", err)) }

func cannotConnect(r *fetch.Response) bool {
	_, noName := errors.AsType[*net.DNSError](r.Err)
	op, ok := errors.AsType[*net.OpError](r.Err)
	return noName || ok && (op.Op == "dial" || op.Op == "proxyconnect")
}
