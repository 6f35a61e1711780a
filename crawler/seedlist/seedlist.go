// Package seedlist reads lists of seeds as people save them.
package seedlist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid/braid/crawler/internal/weburl"
)

// A "#" inside a word is a URL's fragment.
var comment = regexp.MustCompile(`(^|[\s\p{Zs}])#.*`)

// Read returns the seeds in r, ready for crawler.Config. Each line holds a URL,
// a bare "example.org/docs" or a folder, in quotes or not. Blank lines, spaces
// at the ends and comments from "#" are ignored. The text is UTF-8, or UTF-16
// with a byte-order mark, and has any kind of line ending.
//
// The first bad line is an error that gives its number.
func Read(r io.Reader) ([]string, error) {
	lines := bufio.NewScanner(transform.NewReader(r, xunicode.BOMOverride(xunicode.UTF8.NewDecoder())))
	lines.Split(scanLines)
	var seeds []string
	n := 1
	for ; lines.Scan(); n++ {
		seed := strings.TrimFunc(comment.ReplaceAllString(lines.Text(), ""), isBlank)
		if len(seed) >= 2 && seed[0] == '"' && seed[len(seed)-1] == '"' {
			seed = strings.TrimFunc(seed[1:len(seed)-1], isBlank)
		}
		if seed == "" {
			continue
		}
		if err := check(seed); err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		seeds = append(seeds, seed)
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: longer than %d KiB", n, bufio.MaxScanTokenSize>>10)
	} else if err != nil {
		return nil, err
	}
	return seeds, nil
}

func check(seed string) error {
	if strings.ContainsAny(seed, "\uFFFD\x00") {
		return errors.New("not UTF-8 text; save the file as UTF-8")
	}
	u, _, err := weburl.Seed(seed)
	if err == nil && !weburl.IsFile(u) && strings.ContainsFunc(seed, unicode.IsSpace) {
		// It is more likely two URLs, or a URL and a note, than one URL.
		return errors.New("a space or tab inside a URL; give one seed a line, and write a space as %20")
	}
	return err
}

// isBlank covers what is invisible too: zero-width spaces, the marks between
// joined files, and control characters.
func isBlank(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cf) || r == '\x1a' }

// scanLines is bufio.ScanLines, except that a lone CR also ends a line.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}
