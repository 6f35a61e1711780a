package fetch

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// maxCookieAge is the cap that browsers put on Max-Age: 400 days, in seconds.
const maxCookieAge = 400 * 24 * 60 * 60

// parseSetCookie reads a Set-Cookie line as browsers do (RFC 6265, section 5.2).
// http.ParseSetCookie holds it to the grammar for servers, and so refuses names
// like "cart[id]", values that hold JSON, and most forms of date.
func parseSetCookie(line string) (_ *http.Cookie, ok bool) {
	pair, attributes, _ := strings.Cut(line, ";")
	c := new(http.Cookie)
	c.Name, c.Value = cutCookie(pair)
	for attribute := range strings.SplitSeq(attributes, ";") {
		name, value, _ := strings.Cut(attribute, "=")
		switch value = trimBlanks(value); strings.ToLower(trimBlanks(name)) {
		case "domain":
			c.Domain = value
		case "path":
			c.Path = value
		case "secure":
			c.Secure = true
		case "expires":
			if date, ok := parseCookieDate(value); ok {
				c.Expires = date
			}
		case "max-age":
			if seconds, err := strconv.Atoi(value); err == nil || errors.Is(err, strconv.ErrRange) {
				if c.MaxAge = min(seconds, maxCookieAge); seconds == 0 {
					c.MaxAge = -1 // 0 would mean that there is none
				}
			}
		}
	}
	size := len(c.Name) + len(c.Value)
	return c, 0 < size && size <= maxCookieBytes && httpguts.ValidHeaderFieldValue(pair)
}

// cutCookie splits "name=value". Without "=", it is all value.
func cutCookie(pair string) (name, value string) {
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", name
	}
	return trimBlanks(name), trimBlanks(value)
}

func trimBlanks(s string) string { return strings.Trim(s, " \t") }

var (
	dateToken = regexp.MustCompile(`[[:alnum:]:]+`)
	// The time, day, month and year, in the order in which a token is tried.
	dateFields = [...]*regexp.Regexp{
		regexp.MustCompile(`^(\d\d?:\d\d?:\d\d?)(?:\D|$)`),
		regexp.MustCompile(`^(\d\d?)(?:\D|$)`),
		regexp.MustCompile(`^(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`),
		regexp.MustCompile(`^(\d{2,4})(?:\D|$)`),
	}
)

// parseCookieDate follows RFC 6265, section 5.1.1, which takes the fields of a
// date in any order and with any punctuation.
func parseCookieDate(value string) (_ time.Time, ok bool) {
	var fields [len(dateFields)]string
	for _, token := range dateToken.FindAllString(value, -1) {
		for i, field := range dateFields {
			if match := field.FindStringSubmatch(token); match != nil && fields[i] == "" {
				fields[i] = match[1]
				break
			}
		}
	}
	year, err := strconv.Atoi(fields[3])
	switch {
	case err != nil:
		return time.Time{}, false
	case year < 70:
		year += 2000
	case year < 100:
		year += 1900
	}
	fields[3] = strconv.Itoa(year)
	date, err := time.Parse("15:4:5 2 Jan 2006", strings.Join(fields[:], " "))
	return date, err == nil && year > 1600
}
