package fetch

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func cookiesFor(j *jar, host, path string) string {
	header := http.Header{}
	j.add(&url.URL{Scheme: "https", Host: host, Path: path}, header)
	return header.Get("Cookie")
}

func setCookies(j *jar, host, path string, lines ...string) {
	j.keep(&url.URL{Scheme: "https", Host: host, Path: path}, http.Header{"Set-Cookie": lines})
}

func TestSiteKeepsOnlyItsLatestCookies(t *testing.T) {
	j := newJar()
	setCookies(j, "other.test", "/", "mine=1", "huge="+strings.Repeat("x", maxCookieBytes))
	for n := range 1000 {
		setCookies(j, "other.test", "/", fmt.Sprintf("gone%d=; Max-Age=0", n))
		setCookies(j, "www.example.test", fmt.Sprint("/docs/", n), "session=1; Domain=example.test; Path=/", fmt.Sprintf("nonce%d=1", n))
	}
	sent := strings.Split(cookiesFor(j, "www.example.test", "/docs/next"), "; ")
	assert.Len(t, sent, maxSiteCookies)
	assert.Contains(t, sent, "nonce999=1")
	assert.Equal(t, "session=1", cookiesFor(j, "api.example.test", "/"))
	assert.Equal(t, "mine=1", cookiesFor(j, "other.test", "/"))
}

func TestJarForgetsSitesThatAreNoLongerVisited(t *testing.T) {
	j, large := newJar(), "c="+strings.Repeat("x", 4000)
	setCookies(j, "busy.test", "/", "c=1")
	for n := range 3 * jarBytes / len(large) {
		setCookies(j, fmt.Sprintf("site%d.test", n), "/", large)
		assert.Equal(t, "c=1", cookiesFor(j, "busy.test", "/"))
	}
	assert.Empty(t, cookiesFor(j, "site0.test", "/"))
}
