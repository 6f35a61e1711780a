package fetch

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// namesakes finds the file that a dead link probably means: one whose name differs
// only in case or Unicode form. Such a link works on macOS, and fails once published.
type namesakes struct {
	mu    sync.Mutex
	byDir map[string]map[string][]string // each directory's entries, by folded name
}

// hint describes the namesake of a file that root lacks, or is empty.
func (n *namesakes) hint(root *os.Root, name string) string {
	name, found := filepath.ToSlash(name), "."
	for segment := range strings.SplitSeq(name, "/") {
		switch entries := n.entries(root, found)[foldName(segment)]; {
		case len(entries) == 0:
			return ""
		case !slices.Contains(entries, segment):
			segment = entries[0]
		}
		found = path.Join(found, segment)
	}
	switch {
	case found == name: // it is there, but leads nowhere or is no directory
		return ""
	case norm.NFC.String(found) == norm.NFC.String(name):
		return "the folder has " + found + ", with its accents in another Unicode form"
	}
	return "the folder has " + found + ", in another case"
}

// entries reads each directory once, however many dead links lead into it.
func (n *namesakes) entries(root *os.Root, dir string) map[string][]string {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := filepath.Join(root.Name(), dir)
	if n.byDir[key] == nil {
		n.byDir[key] = map[string][]string{}
		if info, err := root.Stat(dir); err == nil && info.IsDir() { // to open a pipe would wait for its writer
			entries, _ := fs.ReadDir(root.FS(), dir) // a failure only costs the hint
			for _, entry := range entries {
				folded := foldName(entry.Name())
				n.byDir[key][folded] = append(n.byDir[key][folded], entry.Name())
			}
		}
	}
	return n.byDir[key]
}

func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }
