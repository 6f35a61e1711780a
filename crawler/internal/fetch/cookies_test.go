package fetch

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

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

// cookiesAfter returns what is sent to the URL next, once first has set cookies.
func cookiesAfter(t *testing.T, given, first, next string, lines ...string) (sent string) {
	client := open(t, Config{
		Seeds: []Seed{{URL: "http://h.test/"}}, Header: http.Header{"cookie": {given}},
		Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
			sent = strings.Join(r.Header["Cookie"], "|")
			return &http.Response{StatusCode: 404, Header: http.Header{"Set-Cookie": lines}}, nil
		}),
	})
	client.Get(t.Context(), Request{URL: "http://h.test" + first})
	client.Get(t.Context(), Request{URL: "http://h.test" + next})
	return sent
}

func TestCookiesAreReadAsBrowsersReadThem(t *testing.T) {
	for line, want := range map[string]string{
		"cart[id]=1": "cart[id]=1", " app:a b = 2 ": "app:a b=2", "bare": "bare", "=": "",
		"a=1; Path=/my%20app": "a=1", "a=1; Path=/my app": "", "a=1; Secure": "",
		"a=1; expires=Thu, 01-Jan-70 00:00:01 GMT": "", "a=1; expires=never": "a=1",
		"a=1; Max-Age=00": "", "a=1; Max-Age=99999999999999999999; Expires=1 Jan 1970 0:0:0": "a=1",
	} {
		assert.Equal(t, want, cookiesAfter(t, "", "/my%20app/", "/my%20app/next", line), line)
	}
}

func TestASiteReplacesTheUsersCookie(t *testing.T) {
	for line, want := range map[string]string{
		"id=new; Path=/": "own=1; id=new", "id=new": "own=1; id=new", "id=; Path=/; Max-Age=0": "own=1",
		"id=new; Path=/other": "id=old; own=1", "more=2": "id=old; own=1; more=2",
	} {
		assert.Equal(t, want, cookiesAfter(t, "id=old; own=1", "/a/", "/a/next", line), line)
	}
}

func TestCookieDatesTakeManyForms(t *testing.T) {
	for _, value := range []string{"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994", "6th NOVEMBER 1994 8:49:37 +0000"} {
		date, ok := parseCookieDate(value)
		assert.True(t, ok, value)
		assert.Equal(t, time.Date(1994, 11, 6, 8, 49, 37, 0, time.UTC), date, value)
	}
	for _, value := range []string{"", "0", "6 Nov 1994", "31 Feb 1994 08:49:37", "6 Nov 1600 08:49:37"} {
		_, ok := parseCookieDate(value)
		assert.False(t, ok, value)
	}
}

func FuzzACookieCanBeSentBack(f *testing.F) {
	f.Add(`a[b]="c"; Path=/; Max-Age=5; Expires=Thu, 01-Jan-69 00:00:01 GMT; Domain=h.test`)
	f.Fuzz(func(t *testing.T, line string) {
		j := newJar()
		setCookies(j, "h.test", "/", line)
		sent := cookiesFor(j, "h.test", "/")
		assert.False(t, strings.ContainsAny(sent, ";\r\n\x00"), "%q", sent)
	})
}
