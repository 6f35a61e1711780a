package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// ParseOrigin turns an origin as a person typed it, such as "https://Example.org/",
// into the form in which browsers send it. A "*" stands for every origin.
func ParseOrigin(typed string) (string, error) {
	if typed == "*" {
		return typed, nil
	}
	address, ok := weburl.Resolve("file:///", typed)
	if !ok || weburl.IsFile(address) || weburl.Target(address) != "/" || strings.Contains(address, "*") {
		return "", fmt.Errorf("%q is not an origin: want a scheme and a host with no path, as in https://example.org", typed)
	}
	return weburl.Origin(address), nil
}

// allowOrigin lets the page that sent r read the response, if its origin is allowed.
func (h *handler) allowOrigin(w http.ResponseWriter, r *http.Request) {
	if len(h.AllowOrigins) == 0 {
		return
	}
	w.Header().Add("Vary", "Origin")
	for _, origin := range []string{r.Header.Get("Origin"), "*"} {
		if slices.Contains(h.AllowOrigins, origin) {
			w.Header().Set("Access-Control-Allow-Origin", origin)
		}
	}
}
