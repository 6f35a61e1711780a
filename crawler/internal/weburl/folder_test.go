package weburl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzLinksInAFolderMeanWhatTheyWouldOnASite(f *testing.F) {
	for _, ref := range []string{
		"../up.html", "../../../up.html", "a/../../../../b", "%2e%2e/%2E./../x", `..\..\..\x`, "/", "/../a", " /a", "//h.test/a",
		"?q", "#f", "", "a b#c", "C|/x", "https://h.test/", "mailto:a@h.test", "//",
	} {
		f.Add(ref)
	}
	var resolver Resolver
	f.Fuzz(func(t *testing.T, ref string) {
		for _, folder := range []string{"file:///srv/", "file:///srv/site/"} {
			const page = "file:///srv/site/page.html"
			got, _ := resolver.Base(page, folder).Resolve([]byte(ref))
			want, ok := Resolve(folderSite+page[len(folder):], ref)
			if !ok && IsFile(got) || strings.Contains(ref, "folder.invalid") {
				return // it spells out its own scheme or host
			}
			assert.Equal(t, strings.Replace(want, folderSite, folder, 1), got)
		}
	})
}

func TestOnlyWhatNoBrowserCanParseIsMalformed(t *testing.T) {
	for ref, malformed := range map[string]bool{
		"https://": true, "http://h.test:port/": true, "http://two words/": true, "//": true, "http://[::1/": true,
		"mailto:": false, "javascript:void(0)": false, "app://open": false, "100%.html": false, "": false,
	} {
		assert.Equal(t, malformed, IsMalformed("http://h.test/", ref), ref)
		assert.Equal(t, malformed, IsMalformed("file:///site/a.html", ref), ref)
	}
}
