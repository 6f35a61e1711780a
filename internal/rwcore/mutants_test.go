package rwcore

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var exploreMutants = flag.Bool("explore.mutants", false, "check that the explorer finds bugs put into the lock's source")

func TestExplorerFindsBugsPutIntoTheLock(t *testing.T) {
	if !*exploreMutants {
		t.Skip("builds the package once for each bug; use -explore.mutants")
	}
	for bug, mutation := range map[string]struct{ file, old, new, fault string }{
		"spent passes are refunded too": {
			"passes.go", "w.Value.issued -= (before & passes) / onePass", "_, w.Value.issued = before, 0", "a writer was passed too often",
		},
		"the clock is ignored": {
			"passes.go", "now-a.firstBatch >= maxPassTime", "false", "passes were issued after the time for them",
		},
		"a cancelled writer leaves its passes": {
			"serve.go", "c.revokePasses(w)\n\t// With", "// With", "nobody is waking up to revoke them",
		},
		"an unlock with passes left forgets the readers": {
			"release.go", "if readersNext || nobodyWaking", "if readersNext && s&passes == 0 || nobodyWaking", "a reader waited for two writers",
		},
		"the last reader serves only a writer that is waking already": {
			"release.go", "s&writersWait == 0 || s&passes != 0", "s&writersWait == 0 || s&passes != 0 || c.waking == nil", "waits for ever for an idle lock",
		},
		"a waking reader's passes outlast a writer's arrival": {
			"acquire.go", "c.revokePasses(c.waking)", "", "a ticket was passed",
		},
	} {
		t.Run(bug, func(t *testing.T) {
			source, err := os.ReadFile(mutation.file)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), mutation.old), "the source has changed")
			mutant := writeTemp(t, []byte(strings.Replace(string(source), mutation.old, mutation.new, 1)))
			overlay, err := json.Marshal(map[string]map[string]string{"Replace": {mutation.file: mutant}})
			require.NoError(t, err)

			out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", writeTemp(t, overlay), "-run", "TestProtocol").CombinedOutput()
			require.Error(t, err, "the explorer found nothing")
			assert.Contains(t, string(out), mutation.fault)
		})
	}
}

func writeTemp(t *testing.T, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
