package scope

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/weburl"
)

// Rules widen or narrow what the seeds take in.
type Rules struct {
	WholeSite        bool     // take in all of each seed's origin
	AllowHosts       []string // as from [ParseHosts]
	Include, Exclude []*regexp.Regexp
	Check            bool   // the rest of a seed's site is External, and not Outside
	CheckExternal    bool   // and so are other sites
	BaseURL          string // of a folder, which is no part of the site that it will join
}

// ParseHosts turns hosts as people type them into name, name:port or *.name.
func ParseHosts(typed []string) (hosts []string, err error) {
	for _, host := range typed {
		name := strings.TrimSpace(host)
		if !strings.Contains(name, "://") {
			name = "http://" + name
		}
		u, ok := weburl.Resolve("http://invalid/", name)
		if !ok || weburl.Target(u) != "/" {
			return nil, fmt.Errorf("bad host %q: want name, name:port or *.name", host)
		}
		hosts = append(hosts, weburl.Host(u))
	}
	return hosts, nil
}

func (r *Rules) allowsHostOf(url string) bool {
	return slices.ContainsFunc(r.AllowHosts, func(allowed string) bool {
		host := weburl.Host(url)
		name := host
		if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
			name = host[:i]
		}
		if suffix, wild := strings.CutPrefix(allowed, "*"); wild && strings.HasPrefix(suffix, ".") {
			return strings.HasSuffix(host, suffix) || strings.HasSuffix(name, suffix)
		}
		return allowed == host || allowed == name
	})
}

func (r *Rules) isLocal(url string) bool { return fetch.Mount{URL: r.BaseURL}.IsLocal(url) }

func (r *Rules) excludes(url string) bool { return firstMatch(r.Exclude, url) != nil }

func (r *Rules) includes(url string) bool {
	return len(r.Include) == 0 || firstMatch(r.Include, url) != nil
}

func firstMatch(patterns []*regexp.Regexp, url string) *regexp.Regexp {
	for _, pattern := range patterns {
		if pattern.MatchString(url) {
			return pattern
		}
	}
	return nil
}
