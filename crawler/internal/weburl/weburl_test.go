package weburl

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinksResolveAsInABrowser(t *testing.T) {
	const base = "http://h.test/a/b.html?q"
	var resolver Resolver
	for ref, want := range map[string]string{
		"":                         base,
		"#top":                     base,
		"x":                        "http://h.test/a/x",
		"  x.html\n":               "http://h.test/a/x.html",
		"x y #top":                 "http://h.test/a/x%20y%20",
		"../../../x":               "http://h.test/x",
		"?flag":                    "http://h.test/a/b.html?flag",
		"100%.html":                "http://h.test/a/100%.html",
		`..\x`:                     "http://h.test/x",
		"/é?é":                     "http://h.test/%C3%A9?%C3%A9",
		"//Other.test:80":          "http://other.test/",
		"https://u:pw@bücher.test": "https://xn--bcher-kva.test/",
		"http://0x7f.1/":           "http://127.0.0.1/",
		"http:x":                   "http://h.test/a/x",
		"mailto:a@h.test":          "",
		"javascript:go()":          "",
		"file:///etc/passwd":       "",
		"http://[bad":              "",
	} {
		got, ok := resolver.Base(base, "").Resolve([]byte(ref))
		assert.Equal(t, want, got, "%q", ref)
		assert.Equal(t, want != "", ok, "%q", ref)
	}
}

func TestAbsurdLinksNeverReachTheParserWhole(t *testing.T) {
	_, ok := Resolve("", "http://"+strings.Repeat("@", 1<<20)+"h.test/")
	assert.False(t, ok)
	u, _ := Resolve("", "http://h.test/"+strings.Repeat("a/", 1<<20))
	assert.Len(t, u, maxPath)

	longQuery := "http://h.test/?" + strings.Repeat("a", 2*maxPath)
	u, _ = Resolve("", strings.Repeat(" ", maxPath)+longQuery)
	assert.Equal(t, longQuery, u)
}

var bases = []string{
	"http://h.test/", "https://h.test/a/b/c.html?x=/y/", "http://h.test:81/a//b/", "http://g.test/a/b/",
	"file:///site/a/b.html", "file:///C:/site/a.html", "file:///",
}

func checkAgainstParser(t *testing.T, resolver *Resolver, ref string) {
	for _, base := range bases {
		want, wantOK := Resolve(base, ref)
		got, ok := resolver.Base(base, "").Resolve([]byte(ref))
		if got != want || ok != wantOK {
			t.Fatalf("%q on %s: got %q, want %q", ref, base, got, want)
		}
	}
}

func TestResolverAgreesWithTheParser(t *testing.T) {
	pieces := []string{"../", "./", "/", "/", "a", "b.html", ".", "..", "%2e", "?", "#", " ", "\t", `\`, ":", "|", "C", "http://", "tel:", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	var resolver Resolver
	for range 2000 {
		var ref string
		for range random.IntN(6) {
			ref += pieces[random.IntN(len(pieces))]
		}
		checkAgainstParser(t, &resolver, ref)
	}
}

func FuzzResolver(f *testing.F) {
	for _, ref := range []string{"../a/b.html#c", "/x?y", "http://h.test/a", "C|/x"} {
		f.Add(ref)
	}
	var resolver Resolver
	f.Fuzz(func(t *testing.T, ref string) { checkAgainstParser(t, &resolver, ref) })
}

func TestARepeatedLinkAllocatesNothing(t *testing.T) {
	base, ref := new(Resolver).Base("http://h.test/a/b/", ""), []byte("../c.html?d#e")
	assert.Zero(t, testing.AllocsPerRun(10, func() { base.Resolve(ref) }))
}

func TestPartsOfAURL(t *testing.T) {
	const u = "https://[::1]:8443/a/b?c/d"
	assert.Equal(t,
		[]string{"https://[::1]:8443", "[::1]:8443", "::1", "/a/b?c/d", "https://[::1]:8443/a/"},
		[]string{Origin(u), Host(u), Hostname(u), Target(u), Dir(u)})
	assert.Equal(t, "file://", Origin("file:///a/b"))
}

func TestRequestsAskForWhatWasWritten(t *testing.T) {
	requestLine := func(u string, proxied bool) string {
		req := &http.Request{URL: ForRequest(u, proxied)}
		var wire bytes.Buffer
		if proxied {
			require.NoError(t, req.WriteProxy(&wire))
		} else {
			require.NoError(t, req.Write(&wire))
		}
		line, _ := bufio.NewReader(&wire).ReadString('\n')
		return strings.Fields(line)[1]
	}
	for _, target := range []string{"/", "/?flag", "/a?", "/100%.html", "/a%2Fb", "/a|b^[c]", "/%7e%41", "//a", "/?b=2&a=%zz+1"} {
		assert.Equal(t, target, requestLine("http://h.test"+target, false))
		assert.Equal(t, "http://h.test"+target, requestLine("http://h.test"+target, true))
	}
}

func TestSeedsAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		" HTTP://Example.org#x ": "http://example.org/",
		"example.org/docs":       "https://example.org/docs",
		"example.org:8443":       "https://example.org:8443/",
		"localhost:8080/a":       "http://localhost:8080/a",
		"127.0.0.1:81":           "http://127.0.0.1:81/",
		"[::1]:81":               "http://[::1]:81/",
	} {
		got, user, err := Seed(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Nil(t, user)
	}

	got, user, err := Seed("https://ann:p%40ss@example.org/")
	require.NoError(t, err)
	password, _ := user.Password()
	assert.Equal(t, []string{"https://example.org/", "ann", "p@ss"}, []string{got, user.Username(), password})
}

func TestBadSeedsNameTheCauseAndHideCredentials(t *testing.T) {
	for typed, cause := range map[string]string{
		"":                            "empty",
		"nofolder":                    "neither a URL nor a folder",
		"two words.org":               "neither a URL nor a folder",
		"./nofolder":                  "nofolder",
		"ftp://ann:secret@h.test/":    "only http",
		"http://ann:secret@h:99999/":  "malformed",
		"http://ann:sec/ret@h.test/x": "malformed",
	} {
		_, _, err := Seed(typed)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "sec")
	}
}

func TestAFolderSeedKeepsItsName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "100% #1 é")
	require.NoError(t, os.Mkdir(dir, 0o700))
	u, _, err := Seed(dir)
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(u, "/100%25%20%231%20%C3%A9/"), u)
	assert.Equal(t, dir+string(filepath.Separator), FilePath(u))

	again, _, err := Seed(strings.TrimSuffix(u, "/"))
	require.NoError(t, err)
	assert.Equal(t, u, again)
}

func TestAMistakenPathIsNoSeed(t *testing.T) {
	for typed, cause := range map[string]string{"2024": "folder that exists", "3.11/html": "folder that exists", "seed.go": "HTML file"} {
		_, _, err := Seed(typed)
		assert.ErrorContains(t, err, cause, typed)
	}
}
