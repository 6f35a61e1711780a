package fetch

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// spellings knows how the names in a folder's directories are spelt. macOS and
// Windows also open a file by a name that differs in case or Unicode form, for
// which a static host would answer 404. It is safe for concurrent use.
type spellings struct {
	mu    sync.Mutex
	byDir map[directory]*listing
}

type directory struct{ root, name string }

// A listing is a directory's entries. It does not change.
type listing struct {
	names  []string                 // sorted
	folded func() map[string]string // one of names for each that foldName makes of them
}

func (l *listing) has(name string) bool {
	_, found := slices.BinarySearch(l.names, name)
	return found
}

// isExact reports whether name, which root has found, is spelt as its directories
// list it. One that cannot be listed is taken on trust.
func (s *spellings) isExact(root folder, name string) bool {
	for name = filepath.ToSlash(name); name != "."; {
		dir, segment := path.Split(name)
		dir = cmp.Or(strings.TrimSuffix(dir, "/"), ".")
		if l := s.list(root, dir, false); l != nil && !l.has(segment) {
			if l = s.list(root, dir, true); l != nil && !l.has(segment) { // the file may be new
				return false
			}
		}
		name = dir
	}
	return true
}

// hint describes the file that a dead link probably means, or is empty.
func (s *spellings) hint(root folder, name string) string {
	name, found := filepath.ToSlash(name), "."
	for segment := range strings.SplitSeq(name, "/") {
		l := s.list(root, found, false)
		if l == nil {
			return ""
		}
		if !l.has(segment) {
			if segment = l.folded()[foldName(segment)]; segment == "" {
				return ""
			}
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

// list reads each directory once, unless again is set. It returns nil if it cannot.
func (s *spellings) list(root folder, dir string, again bool) *listing {
	key := directory{root.Name(), dir}
	s.mu.Lock()
	defer s.mu.Unlock()
	if again || s.byDir[key] == nil {
		s.byDir[key] = readListing(root, dir)
	}
	return s.byDir[key]
}

func readListing(root folder, dir string) *listing {
	file, _, err := openIn(root, dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	if err != nil {
		return nil
	}
	slices.Sort(names)
	return &listing{names, sync.OnceValue(func() map[string]string {
		folded := make(map[string]string, len(names))
		for _, name := range names {
			folded[foldName(name)] = name
		}
		return folded
	})}
}

func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }
