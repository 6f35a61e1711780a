package fetch

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
)

// proxyKey holds, in a request's context, the *url.URL of its proxy.
type proxyKey struct{}

// A proxyAnswer is a status that comes from a proxy: its refusal to connect to an
// https site, or its demand for credentials. It never becomes that of a Response.
type proxyAnswer struct {
	status int
	header http.Header
}

func (e *proxyAnswer) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the proxy answered %d %s", e.status, http.StatusText(e.status)))
}

// isProxyFault reports whether a request that failed with err was never passed on,
// because the proxy is down or will not serve us. Its other answers, such as 502,
// are how it tells of a site that is down.
func isProxyFault(err error) bool {
	if answer, ok := errors.AsType[*proxyAnswer](err); ok {
		switch answer.status {
		case http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired:
			return true
		}
	}
	// net/http exports no types for a SOCKS server's refusal of our credentials.
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "proxyconnect" || op.Op == "socks connect" && strings.Contains(op.Err.Error(), "authentication"))
}
