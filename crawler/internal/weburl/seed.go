package weburl

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

var (
	schemePrefix = regexp.MustCompile(`^(?i)([a-z][a-z0-9+.-]*://|(https?|file|mailto|javascript|data|tel):)`)
	credentials  = regexp.MustCompile(`^([^/@]*//)?.*@`)
)

// Seed turns what a person typed into a canonical URL, and returns separately
// the credentials that it held, if any. It accepts a URL, the path of a folder
// or HTML file, and a bare "example.org/docs". The last means https,
// except on localhost or an IP address. Errors never show credentials.
func Seed(typed string) (string, *url.Userinfo, error) {
	typed = strings.TrimSpace(typed)
	u, user, err := parseSeed(typed)
	if err != nil {
		return "", nil, fmt.Errorf("bad seed %q: %w", credentials.ReplaceAllString(typed, "$1"), err)
	}
	return u, user, nil
}

func parseSeed(typed string) (string, *url.Userinfo, error) {
	if typed == "" {
		return "", nil, errors.New("it is empty")
	}
	if !schemePrefix.MatchString(typed) {
		if _, err := os.Stat(typed); err == nil || typed[0] == '.' || typed[0] == '/' || filepath.IsAbs(typed) {
			u, err := fileURL(typed)
			return u, nil, err
		}
		scheme, ok := impliedScheme(typed)
		if !ok {
			return "", nil, errors.New("it is neither a URL nor a folder that exists")
		}
		typed = scheme + typed
	}
	u, err := whatwg.Parse(typed)
	if err != nil {
		// The library's message repeats the URL, credentials included.
		return "", nil, fmt.Errorf("malformed URL (%s)", strings.TrimSuffix(string(whatwgerrors.Type(err)), "."))
	}
	switch {
	case u.Scheme() == "file" && u.Host() == "":
		file, err := fileURL(FilePath(canonical(u)))
		return file, nil, err
	case u.Scheme() != "http" && u.Scheme() != "https":
		return "", nil, errors.New("only http, https and local folders can be crawled")
	}
	var user *url.Userinfo
	if u.Username() != "" || u.Password() != "" {
		user = url.UserPassword(Unescape(u.Username()), Unescape(u.Password()))
	}
	return canonical(u), user, nil
}

// impliedScheme returns the scheme meant by a URL typed without one. A single
// word is more likely a mistyped folder than a host, so it has none.
func impliedScheme(typed string) (string, bool) {
	u, err := whatwg.Parse("http://" + typed)
	if err != nil {
		return "", false
	}
	name := strings.Trim(u.Hostname(), "[]")
	if addr, err := netip.ParseAddr(name); err == nil {
		// The standard reads "2024" and "3.11" as addresses too, but people mean folders.
		return "http://", addr.Is6() || strings.Contains(typed, name)
	} else if IsLocalhost(name) {
		return "http://", true
	}
	return "https://", strings.Contains(name, ".") || u.Port() != ""
}

// IsLocalhost reports whether hostname is reserved for loopback by RFC 6761.
func IsLocalhost(hostname string) bool {
	hostname = strings.TrimSuffix(hostname, ".")
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost")
}

// fileURL returns the URL of an existing HTML file, or of a folder with a final slash.
func fileURL(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if !info.IsDir() && PageType(path) == "" {
		return "", errors.New("it is neither a folder nor an HTML file; a list of seeds goes after --seeds")
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	if info.IsDir() {
		return DirURL(path), nil
	}
	return pathURL(path), nil
}

// DirURL returns the URL of the folder at an absolute path, with a final slash.
func DirURL(path string) string { return strings.TrimSuffix(pathURL(path), "/") + "/" }

func pathURL(path string) string {
	u, _ := Resolve("file:///", "file:///"+EscapePath(strings.TrimLeft(filepath.ToSlash(path), "/"))) // any escaped path will do
	return u
}

// BaseURL turns what a person typed for the place of a folder on the web into a
// canonical URL with a final slash. Errors never show credentials.
func BaseURL(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if scheme, ok := impliedScheme(typed); ok && !schemePrefix.MatchString(typed) && typed[0] != '/' && typed[0] != '.' {
		typed = scheme + typed
	}
	u, ok := Resolve("", typed)
	if !ok || strings.Contains(u, "?") {
		return "", fmt.Errorf("bad base URL %q: want one like https://example.org/project/", credentials.ReplaceAllString(typed, "$1"))
	}
	// People paste the home page's address, and scripts add a slash to one that has it.
	return strings.TrimRight(strings.TrimSuffix(u, "/index.html"), "/") + "/", nil
}

// PageType returns the media type of a file that is a page by its name, or "".
// Package mime would add that every such page is UTF-8.
func PageType(name string) string {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".html", ".htm", ".shtml":
		return "text/html"
	case ".xhtml":
		return "application/xhtml+xml"
	}
	return ""
}

// ResourceExtensions are those of the files that pages embed, and do not link to.
const ResourceExtensions = `avif|gif|ico|jpe?g|png|svg|webp|css|m?js|webmanifest|woff2?|mp[34]|webm`

var resourceExtension = regexp.MustCompile(`^(?i)\.(` + ResourceExtensions + `)$`)

// IsResource reports whether the path of u ends in one of the [ResourceExtensions].
func IsResource(u string) bool {
	path, _, _ := strings.Cut(Target(u), "?")
	return resourceExtension.MatchString(filepath.Ext(path))
}

// IsCode reports whether a file is a script or a style sheet by its name.
func IsCode(name string) bool {
	ext := filepath.Ext(name)
	return ext == ".css" || ext == ".js" || ext == ".mjs"
}

// FilePath returns the local path that the file URL u names.
func FilePath(u string) string {
	path, _, _ := strings.Cut(Target(u), "?")
	path = filepath.FromSlash(Unescape(path))
	if len(path) > 1 && filepath.VolumeName(path[1:]) != "" {
		return path[1:] // \C:\docs
	}
	return path
}
