package robots

import "strings"

// Directives is what a page asks of crawlers, in meta robots or X-Robots-Tag.
type Directives struct {
	NoIndex  bool
	NoFollow bool
}

// Add takes in one tag or header value, such as "noindex, nofollow". What comes
// after "otherbot:" is ignored, unless token is otherbot.
func (d *Directives) Add(value, token string) {
	applies := true
	for item := range strings.SplitSeq(strings.ToLower(value), ",") {
		if name, rest, ok := strings.Cut(item, ":"); ok {
			name = strings.TrimSpace(name)
			// These take a value, as in "max-image-preview: none", and a date has colons.
			if strings.HasPrefix(name, "max-") || name == "unavailable_after" || strings.Contains(name, " ") {
				continue
			}
			applies, item = strings.EqualFold(name, token), rest
		}
		if !applies {
			continue
		}
		for word := range strings.FieldsFuncSeq(item, func(r rune) bool { return r <= ' ' || r == ';' }) {
			d.NoIndex = d.NoIndex || word == "noindex" || word == "none"
			d.NoFollow = d.NoFollow || word == "nofollow" || word == "none"
		}
	}
}
