package fetch

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"

	"github.com/braid/braid/crawler/internal/cache"
)

// Browsers have limits like these. Without them, a site that sets a new cookie
// on every page would make the jar, and every request, grow for ever.
const (
	maxCookieBytes = 4096
	maxSiteCookies = 180
	jarBytes       = 16 << 20
)

// A jar sends each cookie's value back exactly as it was set, as browsers do.
// net/http would drop one that holds JSON and put quotes round one with a space,
// so it is shown the values escaped. Its jar has no limits either, so each site
// gets one that is kept within ours.
type jar struct {
	mu    sync.Mutex
	sites cache.Cache[string, *siteCookies]
}

type siteCookies struct {
	escaped *cookiejar.Jar
	held    []heldCookie // in the order in which they were last set
	charged int          // bytes, as the cache knows them
}

// A heldCookie is what it takes to delete a cookie again.
type heldCookie struct {
	name, domain, path string
	from               url.URL
	bytes              int
}

func newJar() *jar { return &jar{sites: cache.Cache[string, *siteCookies]{Size: jarBytes}} }

// siteOf returns the widest domain with which u can share a cookie.
func siteOf(u *url.URL) string {
	host := strings.TrimSuffix(u.Hostname(), ".")
	if site, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return site
	}
	return host
}

// keep takes the cookies from the header of a response for u.
func (j *jar) keep(u *url.URL, header http.Header) {
	if len(header["Set-Cookie"]) == 0 {
		return
	}
	name := siteOf(u)
	j.mu.Lock()
	defer j.mu.Unlock()
	site, known := j.sites.Get(name)
	if !known {
		site = new(siteCookies)
		site.escaped, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	}
	for _, line := range header["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, ok := strings.Cut(pair, "=")
		cookie, err := http.ParseSetCookie(name + "=" + url.QueryEscape(strings.Trim(value, " \t")) + ";" + attributes)
		if ok && err == nil && httpguts.ValidHeaderFieldValue(value) && len(name)+len(value) <= maxCookieBytes {
			site.set(u, cookie, len(line))
		}
	}
	bytes := 0
	for _, c := range site.held {
		bytes += c.bytes
	}
	if bytes > site.charged {
		site.charged = bytes
		j.sites.Put(strings.Clone(name), site, bytes)
	}
}

func (s *siteCookies) set(u *url.URL, cookie *http.Cookie, bytes int) {
	const overhead = 512
	c := heldCookie{cookie.Name, cookie.Domain, cookie.Path, url.URL{Scheme: u.Scheme, Host: u.Host}, bytes + overhead}
	if !strings.HasPrefix(c.path, "/") {
		c.path = path.Dir("/" + strings.TrimPrefix(u.Path, "/"))
		cookie.Path = c.path
	}
	s.escaped.SetCookies(u, []*http.Cookie{cookie})
	s.held = slices.DeleteFunc(s.held, func(old heldCookie) bool {
		return old.name == c.name && old.domain == c.domain && old.path == c.path && (c.domain != "" || old.from.Host == c.from.Host)
	})
	if cookie.MaxAge < 0 || cookie.MaxAge == 0 && !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now()) {
		return // the site has deleted it
	}
	if s.held = append(s.held, c); len(s.held) > maxSiteCookies {
		oldest := s.held[0]
		s.escaped.SetCookies(&oldest.from, []*http.Cookie{{Name: oldest.name, Domain: oldest.domain, Path: oldest.path, MaxAge: -1}})
		s.held = slices.Delete(s.held, 0, 1)
	}
}

// add puts the cookies for u in the header of a request, after any that it has.
func (j *jar) add(u *url.URL, header http.Header) {
	name := siteOf(u)
	j.mu.Lock()
	site, known := j.sites.Get(name)
	j.mu.Unlock()
	if !known {
		return
	}
	pairs := slices.Clip(header["Cookie"])
	for _, cookie := range site.escaped.Cookies(u) {
		value, _ := url.QueryUnescape(cookie.Value) // keep escaped it
		pairs = append(pairs, cookie.Name+"="+value)
	}
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
}
