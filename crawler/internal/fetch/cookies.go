package fetch

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

// A jar sends each cookie's value back exactly as it was set, as browsers do.
// net/http would drop one that holds JSON and put quotes round one with a space,
// so it is shown the values escaped.
type jar struct{ escaped *cookiejar.Jar }

func newJar() jar {
	escaped, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return jar{escaped}
}

// keep takes the cookies from the header of a response for u.
func (j jar) keep(u *url.URL, header http.Header) {
	for _, line := range header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, ok := strings.Cut(pair, "=")
		cookie, err := http.ParseSetCookie(name + "=" + url.QueryEscape(strings.Trim(value, " \t")) + ";" + attributes)
		if ok && err == nil && httpguts.ValidHeaderFieldValue(value) {
			j.escaped.SetCookies(u, []*http.Cookie{cookie})
		}
	}
}

// add puts the cookies for u in the header of a request, after any that it has.
func (j jar) add(u *url.URL, header http.Header) {
	pairs := slices.Clip(header["Cookie"])
	for _, cookie := range j.escaped.Cookies(u) {
		value, _ := url.QueryUnescape(cookie.Value) // keep escaped it
		pairs = append(pairs, cookie.Name+"="+value)
	}
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
}
