// Package linkcheck compares the crawler's link check with lychee's.
package linkcheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/bench/internal/sites"
)

// One op is a whole process that checks the links, resources and fragments of every
// HTML file in a folder of Debian's documentation, and prints the broken ones as JSON.
// braid is crawler check. The peer is lychee with --offline --include-fragments,
// given the folder as its root and only the HTML files to read. Each file that lychee
// finds missing must be among braid's broken links.
func BenchmarkCheckFolder(b *testing.B) {
	crawler := programs.Crawler(b)
	for _, site := range []*sites.Site{sites.Python, sites.JDK} {
		if _, err := os.Stat(site.Dir); err != nil {
			b.Skipf("install %s to run this", site.Package)
		}
		var ours []byte
		b.Run(site.Name+"/braid", func(b *testing.B) {
			for b.Loop() {
				ours = run(b, 1, crawler, "check", "--json", site.Dir)
			}
			require.NotEmpty(b, ours, "both folders have broken links")
		})
		b.Run(site.Name+"/lychee", func(b *testing.B) {
			lychee, err := exec.LookPath("lychee")
			if err != nil {
				b.Skip("install lychee to run this")
			}
			var theirs []byte
			for b.Loop() {
				theirs = run(b, 2, lychee, "--offline", "--include-fragments", "--no-progress", "--format", "json",
					"--extensions", "html", "--root-dir", site.Dir, site.Dir)
			}
			if ours != nil {
				requireNoMisses(b, ours, theirs)
			}
		})
	}
}

// run returns the output of a program that must end with the given status.
func run(b *testing.B, status int, program string, args ...string) []byte {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = b.TempDir(), &stderr
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	require.True(b, exited && exit.ExitCode() == status, "%v: %s", err, &stderr)
	return out
}

// requireNoMisses goes by the names of files, since lychee lets "../" leave the folder.
func requireNoMisses(b *testing.B, ours, theirs []byte) {
	var report struct {
		Errors map[string][]struct{ URL string } `json:"error_map"`
	}
	require.NoError(b, json.Unmarshal(theirs, &report))
	require.NotEmpty(b, report.Errors)
	missing := map[string]bool{}
	for _, links := range report.Errors {
		for _, link := range links {
			file, _, _ := strings.Cut(link.URL, "#")
			missing[path.Base(file)] = true
		}
	}
	for name := range missing {
		require.True(b, bytes.Contains(ours, []byte("/"+name)), "braid missed %s", name)
	}
}
