package index

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/braid/braid/crawler/internal/varint"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// MaxVocabulary is how many different words of a page's text are indexed. The analyzer
// holds them all in memory at once. Prose has a tenth as many; lists of IDs have more.
const MaxVocabulary = 300_000

const (
	// maxLinks is how many of a page's links count. One with more is a site's index or table
	// of contents, whose links repeat headings at a great cost and improve no ranking.
	maxLinks = 200
	// maxLinkWords is the length of the longest link text that is taken for a name.
	maxLinkWords = 12
	// maxPooledText keeps the buffers for one huge page from staying in use for ever.
	maxPooledText = 2 << 20
)

// A Page is what the analyzer is given. A store keeps all of it.
type Page struct {
	URL, Canonical string
	Title, Text    string
	Outline        []byte         // as from [search.Outline.Pack]; may be nil
	Links          iter.Seq[Link] // may be nil
}

// A Link is an <a> element.
type Link struct {
	URL  string // where it leads, without a fragment
	Text string
}

// A Document is a page that has been analyzed. It never changes.
type Document struct {
	// Truncated says that the text passed [MaxVocabulary], and only its start is indexed.
	Truncated bool

	record    record
	postings  []byte            // { s(key) n(count) s(positions) }
	keys      int               // in postings
	spellings map[string]string // of the words that lost more than ASCII capitals by folding
}

// Analyze turns a page into its postings. It is the costly part of indexing and needs
// no index, so a crawl calls it from a parallel stage.
func Analyze(page Page) *Document {
	a := analyzers.Get().(*analyzer)
	a.reset(len(page.Text))
	outline := search.UnpackOutline(page.Outline)
	language := normalLanguage(outline.Language)
	d := description{
		content:   hashContent(page.Title, page.Text),
		target:    hashTarget(page.URL),
		linkShare: float64(outline.LinkBytes) / float64(max(len(page.Text), 1)),
		stemmer:   words.StemmerFor(language),
	}
	if page.Canonical != "" && page.Canonical != page.URL {
		d.flags |= aliasFlag
	}

	var truncated bool
	d.bodyWords, truncated = a.addBody(page.Text)
	d.titleWords = a.addTitle(page.Title)
	a.addName(0, page.Title)
	d.sections = min(len(outline.Sections), maxSections)
	a.addSections(outline.Sections[:d.sections], len(page.Text))
	if page.Links != nil {
		a.addLinks(page.Links, d.target)
	}
	a.addFilters(page.URL, outline.Root, language)

	document := &Document{Truncated: truncated, record: d.record(), postings: a.encode(), keys: len(a.postings), spellings: a.spellings}
	if a.scanner.Reset(""); len(page.Text) <= maxPooledText {
		analyzers.Put(a)
	}
	return document
}

var analyzers = sync.Pool{New: func() any { return new(analyzer) }}

// An analyzer collects the postings of one page.
type analyzer struct {
	scanner     words.Scanner
	keys        keySet
	postings    []pendingPosting // for each key
	occurrences []occurrence     // of all keys, in the order in which they were added
	spellings   map[string]string

	name     []byte // the words of the latest name, one after another
	nameEnds []int
	key      []byte
}

type pendingPosting struct {
	count, bytes int32 // of its positions
	latest       int32 // position
	at           int32 // where encode writes its next position
}

type occurrence struct{ key, step int32 }

func (a *analyzer) reset(textBytes int) {
	a.keys.reset(min(textBytes/16, 4096) + 256)
	a.postings, a.occurrences, a.spellings = a.postings[:0], a.occurrences[:0], nil
}

// addKey gives the page a posting for key, if it has none.
func (a *analyzer) addKey(key []byte) (id int, added bool) {
	if id, added = a.keys.add(key); added {
		a.postings = append(a.postings, pendingPosting{})
	}
	return id, added
}

// addPosition adds to a key's posting. Its positions must not descend.
func (a *analyzer) addPosition(id, position int) {
	p := &a.postings[id]
	step := int32(position) - p.latest
	p.count, p.bytes, p.latest = p.count+1, p.bytes+int32(varintBytes(int(step))), int32(position)
	a.occurrences = append(a.occurrences, occurrence{int32(id), step})
}

// addWord adds the scanner's word to a field.
func (a *analyzer) addWord(f field, position int) {
	s := &a.scanner
	key := appendField(s.Word, f)
	s.Word = key[:len(s.Word)] // keeps the buffer, if it has grown
	id, added := a.addKey(key)
	a.addPosition(id, position)
	if added && !isASCII(s.Spelling()) && words.NaturalLength(s.Word) > 0 {
		if a.spellings == nil {
			a.spellings = map[string]string{}
		}
		a.spellings[string(s.Word)] = s.Spelling()
	}
	if !s.Plain() {
		a.addMarks(f, position)
	}
}

// addMarks adds the scanner's word to a field again, with each mark that it calls for.
func (a *analyzer) addMarks(f field, position int) {
	switch dash := a.scanner.Dash(); {
	case f != bodyField:
	case dash == words.Typed:
		a.addPosition(a.markedKey(a.scanner.Word, f, typedMark), position)
	case dash == words.Listed:
		a.addPosition(a.markedKey(a.scanner.Word, f, listedMark), position)
	}
	if joined, end := a.scanner.AppendJoined(a.key[:0]); end > 0 {
		id := a.markedKey(joined, f, joinedMark)
		if a.addPosition(id, position); f == nameField { // where the share of its words counts
			a.addPosition(id, position+1)
		}
	}
}

// markedKey is addKey for a word in a field, with a mark.
func (a *analyzer) markedKey(word []byte, f field, mark string) (id int) {
	a.key = append(appendField(append(a.key[:0], word...), f), mark...)
	id, _ = a.addKey(a.key)
	return id
}

func (a *analyzer) addTitle(title string) (length int) {
	for a.scanner.Reset(title); a.scanner.Next(); length++ {
		a.addWord(titleField, length)
	}
	return length
}

// addBody must come first, since it takes the number of keys for that of its words.
func (a *analyzer) addBody(text string) (length int, truncated bool) {
	offsets, _ := a.addKey([]byte(wordOffsetsKey))
	for a.scanner.Reset(text); !truncated && a.scanner.Next(); length++ {
		if length%wordsPerOffset == 0 {
			a.addPosition(offsets, a.scanner.Start)
		}
		a.addWord(bodyField, length)
		truncated = len(a.postings)-1 > MaxVocabulary
	}
	a.addPosition(offsets, a.scanner.End)
	return length, truncated
}

func (a *analyzer) addSections(sections []search.Section, textBytes int) {
	starts, _ := a.addKey([]byte(sectionStartKey))
	start := 0
	for i, section := range sections {
		start = min(max(start, section.Start), textBytes)
		a.addPosition(starts, start)
		a.addName(i+1, section.Heading)
	}
}

// addName adds the name that a title or heading gives, with its number.
func (a *analyzer) addName(number int, heading string) {
	length, plain := a.scanName(heading)
	for i := range length {
		id, _ := a.addKey(a.nameKey(i, nameField))
		a.addPosition(id, int(newNamePosition(number, length, i)))
	}
	if plain {
		return
	}
	a.scanner.Reset(nameIn(heading))
	for i := 0; i < length && a.scanner.Next(); i++ {
		a.addMarks(nameField, int(newNamePosition(number, length, i)))
	}
}

// addLinks adds the text of each link to another page than self.
func (a *analyzer) addLinks(links iter.Seq[Link], self uint32) {
	count := 0
	for link := range links {
		if link.Text == "" {
			continue
		}
		if count++; count > maxLinks {
			return
		}
		target := hashTarget(link.URL)
		length, _ := a.scanName(link.Text)
		if target == self || length > maxLinkWords {
			continue
		}
		text := uint16(crc32.ChecksumIEEE(a.name))
		for i := range length {
			a.key = linkKey{target, text, newNamePosition(0, length, i)}.appendTo(a.nameKey(i, linkField))
			a.addKey(a.key)
		}
	}
}

// scanName reads the words of the name in heading, and returns how many there are, and
// whether all are plain.
func (a *analyzer) scanName(heading string) (length int, plain bool) {
	a.name, a.nameEnds, plain = a.name[:0], append(a.nameEnds[:0], 0), true
	for a.scanner.Reset(nameIn(heading)); len(a.nameEnds) <= maxNameWords && a.scanner.Next(); {
		a.name = append(a.name, a.scanner.Word...)
		a.nameEnds = append(a.nameEnds, len(a.name))
		plain = plain && a.scanner.Plain()
	}
	return len(a.nameEnds) - 1, plain
}

// nameKey returns the key in a field of the i-th word that scanName has read.
func (a *analyzer) nameKey(i int, f field) []byte {
	a.key = appendField(append(a.key[:0], a.name[a.nameEnds[i]:a.nameEnds[i+1]]...), f)
	return a.key
}

func (a *analyzer) addFilters(url, root, language string) {
	a.addKey([]byte(hostKeys + weburl.Host(url)))
	a.addKey([]byte(pathKeys + normalPath(weburl.Target(url))))
	if inFolder, ok := strings.CutPrefix(url, strings.TrimSuffix(root, "/")+"/"); ok && root != "" {
		a.addKey([]byte(pathKeys + "/" + normalPath(inFolder)))
	}
	if language != "" {
		a.addKey([]byte(languageKeys + language + "-"))
	}
}

// encode lays out each key with room for its positions, and then fills those in.
func (a *analyzer) encode() []byte {
	size := len(a.keys.bytes)
	for id, p := range a.postings {
		size += varintBytes(len(a.keys.keys[id])) + varintBytes(int(p.count)) + varintBytes(int(p.bytes)) + int(p.bytes)
	}
	out := make([]byte, 0, size)
	for id := range a.postings {
		p := &a.postings[id]
		out = varint.AppendInt(varint.AppendInt(varint.AppendString(out, a.keys.keys[id]), int(p.count)), int(p.bytes))
		p.at, out = int32(len(out)), out[:len(out)+int(p.bytes)]
	}
	for _, o := range a.occurrences {
		p := &a.postings[o.key]
		p.at += int32(binary.PutUvarint(out[p.at:], uint64(o.step)))
	}
	return out
}

// nameIn returns what a title, a heading or a link calls its subject: the text
// without a leading section number, and up to a site's name, a subtitle or a list
// of parameters.
func nameIn(heading string) string {
	if first, rest, ok := strings.Cut(heading, " "); ok && isSectionNumber(first) {
		heading = rest
	} else if second, rest, ok := strings.Cut(rest, ". "); ok && isChapterNumber(second) {
		heading = rest
	}
	for i := 1; i < len(heading); i++ {
		if heading[i] == '(' || heading[i] == ' ' && startsWithSeparator(heading[i+1:]) {
			return heading[:i]
		}
	}
	return heading
}

func startsWithSeparator(s string) bool {
	switch separator, _, _ := strings.Cut(s, " "); separator {
	case "|", "-", "–", "—", "·", "::":
		return true
	}
	return false
}

// isSectionNumber accepts the likes of "11.2." and "F.3".
func isSectionNumber(s string) bool {
	return strings.Contains(s, ".") && strings.Trim(s[1:], "0123456789.") == ""
}

// isChapterNumber accepts what follows the likes of "Chapter" and "Appendix": "12", "IV" or "B".
func isChapterNumber(s string) bool {
	return s != "" && (strings.Trim(s, "0123456789") == "" || strings.Trim(s, "IVX") == "" || len(s) == 1 && 'A' <= s[0] && s[0] <= 'Z')
}

// hashContent tells different pages apart, so it is a hash that a site cannot forge.
func hashContent(title, text string) uint64 {
	hash := sha256.New()
	hash.Write(varint.AppendString(nil, title))
	hash.Write(readOnlyBytes(text))
	return binary.LittleEndian.Uint64(hash.Sum(nil))
}

// hashTarget gives one hash to the URLs that commonly lead to one page, directly or by
// a redirect: /guide, /guide/, /guide.html and /guide/index.html, with any scheme.
func hashTarget(url string) uint32 {
	_, url, _ = strings.Cut(url, ":")
	url = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(url, ".html"), "/index"), "/")
	return crc32.ChecksumIEEE(readOnlyBytes(url))
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
