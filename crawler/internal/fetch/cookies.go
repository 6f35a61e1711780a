package fetch

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/braid/braid/crawler/internal/cache"
)

// Browsers have limits like these. Without them, a site that sets a new cookie
// on every page would make the jar, and every request, grow for ever.
const (
	maxCookieBytes = 4096
	maxSiteCookies = 180
	cookieOverhead = 512 // bytes that it takes to hold one
	jarBytes       = 16 << 20
)

// A jar sends each cookie back exactly as it was set, as browsers do. A
// cookiejar.Jar has no limits, so each site gets one that is kept within ours.
type jar struct {
	given []string // the names of the cookies in the user's own header

	mu    sync.Mutex
	sites cache.Cache[string, *siteCookies]
}

type siteCookies struct {
	cookies  *cookiejar.Jar
	replaced map[hostCookie]bool // given cookies that a host has set or deleted for all its paths
	held     []heldCookie        // in the order in which they were last set
	charged  int                 // bytes, as the cache knows them
}

type hostCookie struct{ host, name string }

// A heldCookie is what it takes to delete a cookie again.
type heldCookie struct {
	name, domain, path string
	from               url.URL
	bytes              int
}

// newJar takes the values of the Cookie header that the user gave, if any.
func newJar(given ...string) *jar {
	j := &jar{sites: cache.Cache[string, *siteCookies]{Size: jarBytes}}
	for _, pair := range cookiePairs(given) {
		name, _ := cutCookie(pair)
		j.given = append(j.given, name)
	}
	return j
}

// cookiePairs splits the values of a Cookie header.
func cookiePairs(header []string) (pairs []string) {
	for pair := range strings.SplitSeq(strings.Join(header, ";"), ";") {
		if pair = trimBlanks(pair); pair != "" {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// asSent returns u with its path still escaped, which is how browsers match it.
func asSent(u *url.URL) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: cmp.Or(u.RawPath, u.EscapedPath())}
}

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
		site = &siteCookies{replaced: map[hostCookie]bool{}}
		site.cookies, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	}
	for _, line := range header["Set-Cookie"] {
		cookie, ok := parseSetCookie(line)
		if !ok {
			continue
		}
		site.set(asSent(u), cookie, len(line))
		if cookie.Path == "/" && slices.Contains(j.given, cookie.Name) {
			site.replaced[hostCookie{u.Hostname(), cookie.Name}] = true
		}
	}
	bytes := len(site.replaced) * cookieOverhead
	for _, c := range site.held {
		bytes += c.bytes
	}
	if bytes > site.charged {
		site.charged = bytes
		j.sites.Put(strings.Clone(name), site, bytes)
	}
}

func (s *siteCookies) set(u *url.URL, cookie *http.Cookie, bytes int) {
	c := heldCookie{cookie.Name, cookie.Domain, cookie.Path, url.URL{Scheme: u.Scheme, Host: u.Host}, bytes + cookieOverhead}
	if !strings.HasPrefix(c.path, "/") {
		c.path = path.Dir("/" + strings.TrimPrefix(u.Path, "/"))
		cookie.Path = c.path
	}
	s.cookies.SetCookies(u, []*http.Cookie{cookie})
	s.held = slices.DeleteFunc(s.held, func(old heldCookie) bool {
		return old.name == c.name && old.domain == c.domain && old.path == c.path && (c.domain != "" || old.from.Host == c.from.Host)
	})
	if cookie.MaxAge < 0 || cookie.MaxAge == 0 && !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now()) {
		return // the site has deleted it
	}
	if s.held = append(s.held, c); len(s.held) > maxSiteCookies {
		oldest := s.held[0]
		s.cookies.SetCookies(&oldest.from, []*http.Cookie{{Name: oldest.name, Domain: oldest.domain, Path: oldest.path, MaxAge: -1}})
		s.held = slices.Delete(s.held, 0, 1)
	}
}

// add puts the cookies for u in the header of a request, after those of its own
// that the site has not replaced.
func (j *jar) add(u *url.URL, header http.Header) {
	name := siteOf(u)
	j.mu.Lock()
	defer j.mu.Unlock()
	site, known := j.sites.Get(name)
	if !known {
		return
	}
	cookies := site.cookies.Cookies(asSent(u))
	pairs := slices.DeleteFunc(cookiePairs(header["Cookie"]), func(pair string) bool {
		name, _ := cutCookie(pair)
		return site.replaced[hostCookie{u.Hostname(), name}] || slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return c.Name == name })
	})
	for _, cookie := range cookies {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "=")) // it may have no name
	}
	header.Del("Cookie")
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
}
