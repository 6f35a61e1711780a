package fetch

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/internal/weburl"
)

// folderSite makes a folder beside a secret file, and a client for the folder.
func folderSite(t *testing.T) (client *Client, dir, seed string) {
	dir = filepath.Join(t.TempDir(), "site")
	for _, name := range []string{"../secret.html", "../site2/secret.html", "a.html", "100% #1.HTM", "logo.png", "sub/b.html", ".git/c.html"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(name), 0o600))
	}
	seed, _, err := weburl.Seed(dir)
	require.NoError(t, err)
	return open(t, Config{Seeds: []Seed{{URL: seed}}}), dir, seed
}

func TestAFolderAnswersLikeAServer(t *testing.T) {
	client, _, seed := folderSite(t)
	get := func(name string) Response { return client.Get(t.Context(), Request{URL: seed + name}) }

	assert.Equal(t, "<a href=\"./100%25%20%231.HTM\"></a>\n<a href=\"./a.html\"></a>\n<a href=\"./sub/\"></a>\n", string(get("").Body))
	assert.Equal(t, "100% #1.HTM", string(get("100%25%20%231.HTM").Body))
	assert.Equal(t, seed+"sub/", get("sub").Location)
	assert.Empty(t, get("logo.png").Body)
	for name, status := range map[string]int{"logo.png": 200, "missing.html": 404, "a.html/": 404, "a.html/b": 404} {
		assert.Equal(t, status, get(name).Status, name)
	}
	assert.Empty(t, get("a.html").ETag, "size and time do not show every edit")
}

func TestAURLThatNamesNoFileExactlyGetsAStandIn(t *testing.T) {
	_, dir, _ := folderSite(t)
	for _, name := range []string{"sub.html", "sub/index.htm", "v1.2.html"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	const base = "https://example.org/project/"
	client := open(t, Config{Mount: Mount{URL: base, Dir: dir}})
	for name, served := range map[string]string{
		"a": "a.html", "a?x": "a.html", "a.html?x": "a.html", "v1.2": "v1.2.html", "sub": "sub.html", "sub/": "sub/index.htm", "sub/?x": "sub/index.htm",
	} {
		resp := client.Get(t.Context(), Request{URL: base + name})
		assert.True(t, resp.StandIn, name)
		assert.Contains(t, string(resp.Body), `<link rel=canonical href="`+base+served+`">`, name)
	}
	assert.NotContains(t, string(client.Get(t.Context(), Request{URL: base}).Body), "canonical")
	assert.Equal(t, base, client.Get(t.Context(), Request{URL: "https://example.org/project"}).Location)
	assert.Equal(t, 404, client.Get(t.Context(), Request{URL: base + "a/"}).Status)
	assert.False(t, client.IsLocal("https://example.org/projects/"))

	exact := open(t, Config{Mount: Mount{URL: base, Dir: dir}, ExactFiles: true})
	assert.Equal(t, 404, exact.Get(t.Context(), Request{URL: base + "a"}).Status)
	assert.Equal(t, base+"sub/", exact.Get(t.Context(), Request{URL: base + "sub"}).Location)
}

func TestASymbolicLinkWithinTheFolderIsFollowed(t *testing.T) {
	client, dir, seed := folderSite(t)
	for name, target := range map[string]string{"relative": "sub", "absolute": filepath.Join(dir, "sub")} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
		assert.Equal(t, "sub/b.html", string(client.Get(t.Context(), Request{URL: seed + name + "/b.html"}).Body), name)
	}
}

// A foldingFolder matches names as macOS does. Those on the disk must be folded already.
type foldingFolder struct{ *os.Root }

func (f foldingFolder) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return f.Root.OpenFile(foldName(name), flag, perm)
}

func TestNamesMustMatchExactlyWhereTheFileSystemIsLenient(t *testing.T) {
	client, dir, seed := folderSite(t)
	client.openFolder = func(dir string) (folder, error) {
		root, err := os.OpenRoot(dir)
		return foldingFolder{root}, err
	}
	get := func(name string) Response { return client.Get(t.Context(), Request{URL: seed + name}) }
	for _, name := range []string{"", "a.html", "a", "sub/", "sub/b.html"} {
		assert.Equal(t, 200, get(name).Status, name)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "caf\u00e9.png"), nil, 0o600))
	assert.Equal(t, 200, get("caf%C3%A9.png").Status, "it is newer than the listing")

	for name, meant := range map[string]string{
		"A.html": "a.html", "A": "a.html", "Sub": "sub", "Sub/": "sub", "SUB/b.html": "sub/b.html", "sub/B.html?x": "sub/b.html",
		"logo.PNG": "logo.png", "cafe%CC%81.png": "caf\u00e9.png",
	} {
		resp := get(name)
		assert.Equal(t, 404, resp.Status, name)
		assert.Contains(t, resp.Hint, "the folder has "+meant+",", name)
	}
}

func TestAMissingFolderIsNotAMissingPage(t *testing.T) {
	client, dir, seed := folderSite(t)
	require.NoError(t, os.RemoveAll(dir))
	resp := client.Get(t.Context(), Request{URL: seed + "a.html"})
	require.ErrorIs(t, resp.Err, os.ErrNotExist)
	assert.Zero(t, resp.Status)
}

func TestNothingOutsideTheFolderIsRead(t *testing.T) {
	client, dir, seed := folderSite(t)
	refs := []string{"../secret.html", "../site2/secret.html", "..%2Fsecret.html", "sub%2F..%2F..%2Fsecret.html"}
	if os.Symlink("..", filepath.Join(dir, "up")) == nil {
		require.NoError(t, os.Symlink(filepath.Join(dir, "..", "secret.html"), filepath.Join(dir, "link.html")))
		refs = append(refs, "up/secret.html", "link.html")
	}
	for _, ref := range refs {
		u, _ := weburl.Resolve(seed, ref)
		resp := client.Get(t.Context(), Request{URL: u})
		assert.ErrorIs(t, resp.Err, ErrOutsideFolder, ref)
		assert.Empty(t, resp.Body)
	}
}
