package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSearchNamesSectionsReportsCorrectionsAndFilters(t *testing.T) {
	sh := newShell(t)
	for name, page := range map[string]string{
		"index.html":   `<a href="en/oven.html">1</a> <a href="fr/four.html">2</a>`,
		"en/oven.html": `<html lang="en-GB"><title>Bread</title><h2 id="bake it">Baking</h2><p>A baguette needs steam.`,
		"fr/four.html": `<html lang="fr"><title>Pain</title><p>Deux baguettes.`,
	} {
		path := filepath.Join(sh.dir, "site", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	sh.run(0, "crawl", "./site")

	out := sh.run(0, "search", "staem").stdout.String()
	assert.Contains(t, out, "Showing results for steam\n")
	assert.Regexp(t, `Bread › Baking\n +\S+/en/oven.html#bake%20it\n`, out)

	var hit struct{ URL, Heading, Anchor, Corrected string }
	require.NoError(t, json.Unmarshal(sh.run(0, "search", "staem", "--json").stdout.Bytes(), &hit))
	assert.Regexp(t, `/en/oven.html$`, hit.URL)
	assert.Equal(t, []string{"Baking", "bake it", "steam"}, []string{hit.Heading, hit.Anchor, hit.Corrected})

	for filter, want := range map[string]int{"--path=/": 2, "--path=/fr/": 1, "--lang=en": 1, "--lang=de": 0} {
		out := sh.run(0, "search", "baguette", "--json", filter).stdout.String()
		assert.Equal(t, want, strings.Count(out, "\n"), filter)
	}
}

func TestSearchSaysWhatLeftPagesOut(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{"/": "<title>Listing</title>ls -l"}))
	sh.run(0, "crawl", origin)
	notes := func(args ...string) string { return sh.run(0, append([]string{"search"}, args...)...).stderr.String() }

	assert.Contains(t, notes("ls", "-l", "-a"), "Pages with a are left out.")
	assert.Contains(t, notes("ls", "-a", "-b"), "Pages with a or b are left out.")
	assert.Contains(t, notes("-l"), "asks for nothing")
	assert.Contains(t, notes("ls", "--lang", "en"), "Without filters: 1 hit, such as "+origin+"/\n--lang keeps")
	assert.Equal(t, "No hits.\n", notes("absent", "--lang", "en"))
	assert.Equal(t, "1 hit.\n", notes(`"ls -l"`))
}

func TestHostFilterTakesAPastedAddress(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{"/": "apple"}))
	sh.run(0, "crawl", origin)
	for _, host := range []string{origin, origin + "/docs/", strings.TrimPrefix(origin, "http://") + "/"} {
		assert.Len(t, sh.objects(0, "search", "--json", "apple", "--host", host), 1, host)
	}
	assert.Empty(t, sh.objects(0, "search", "--json", "apple", "--host", "http://127.0.0.1/"))
}
