package store

import (
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// has reports whether fragment indicates a part of the page, by the HTML standard's
// rules. A text directive, from ":~:" on, is no part of it.
func (t *target) has(fragment string) bool {
	if fragment == "" || t.hasAnchor(fragment) {
		return true
	}
	fragment, _, _ = strings.Cut(fragment, ":~:")
	decoded := weburl.Unescape(fragment)
	return fragment == "" || t.hasAnchor(fragment) || t.hasAnchor(decoded) || strings.EqualFold(decoded, "top")
}

func (t *target) hasAnchor(name string) bool {
	if t.anchorSet == nil {
		t.anchorSet = map[string]struct{}{}
		for anchor := range t.anchors.All() {
			t.anchorSet[anchor] = struct{}{}
		}
	}
	_, ok := t.anchorSet[name]
	return ok
}

// isRoute reports whether fragment is meant for a script, as in #/settings or #!/settings.
func isRoute(fragment string) bool { return fragment[0] == '/' || fragment[0] == '!' }
