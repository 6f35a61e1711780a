package index

// This file is the index's format. n(x) is an unsigned varint, and s(x) is n(length)
// followed by the bytes.
//
// A segment numbers its documents from 0, and maps keys to values in order of key:
//
//	summary   = n(version) nonce:8 n(bytes) n(stemmers)
//	block 0   = s({ record }) { s(first key) s(last key) }, a pair for each later block
//	block 1.. = s({ offset:2 }) { s(key) s(value) }, with the offset of each key from the first
//
// A record describes a document; see [record]. The keys are:
//
//	word 00 01                  where titles have the word
//	word 00 02                  where names have it; see [namePosition]
//	word 00 03                  where bodies have it
//	word 00 field '+'           where one of those three has it in two parts, as "e-mail" has "email"
//	word 00 03 '-'              where bodies have it as a typed option, as "ls -l" has "l"
//	word 00 03 '['              where they have it as a listed option, as "ls [-l]" has
//	word 00 04 link             the documents that have it in the text of a link; see [linkKey]
//	FF 'h' host                 the documents of a host
//	FF 'l' language '-'         those in a language
//	FF 'o'                      the byte offsets of every 64th word of each body, and of its end
//	FF 'p' path                 the documents with a path
//	FF 'q'                      the byte offsets of each body's sections
//	FF 's' stemmer stem 00 word a word that has another stem than itself; it has no value
//	FF 'v' characters bytes     the vocabulary: the natural words of that length, side by side
//
// But for the last two, a value is a posting list, in order of document:
//
//	list      = n(length) { document } [ { count:1 } { end } { positions } ]
//	positions = { n(position - previous) }
//
// It is stored by column, so that a search can go straight to a document, and reads no
// positions unless it needs them. An end is where a posting's positions end. Documents
// have 2 bytes each, or 4 in a segment with over 65,536 of them. Ends have 2, or 4 in a
// list of over 65,535 bytes. Both are little-endian.
//
// No folded word has the bytes 00 or FF. So all that a search needs of a word lies
// side by side, most often in one block.

import (
	"encoding/binary"
	"math/bits"

	"github.com/braid/braid/crawler/internal/varint"
	"github.com/braid/braid/crawler/internal/words"
)

// version is that of the format and of the analyzer. Raise it when either would
// give other bytes for a page, and the stores will index their pages again.
const version = 7

// A field is a part of a page whose words are kept apart from the others.
type field byte

const (
	titleField field = iota + 1
	nameField        // the page's name and those of its sections
	bodyField
	linkField // the text of its links to other pages
)

// What may follow a field in a key, for the places that have its word in a special way.
const (
	joinedMark = "+"
	typedMark  = "-"
	listedMark = "["
)

// What the keys that are not a word's start with.
const (
	hostKeys        = "\xffh"
	languageKeys    = "\xffl"
	wordOffsetsKey  = "\xffo"
	pathKeys        = "\xffp"
	sectionStartKey = "\xffq"
	stemKeys        = "\xffs"
	vocabularyKeys  = "\xffv"
)

// wordsPerOffset is how far apart the words are whose offsets are kept. With them a
// search reads only the passage of a page that it shows.
const wordsPerOffset = 64

// appendField turns a word into its key in a field.
func appendField(word []byte, f field) []byte { return append(word, 0, byte(f)) }

// cutField takes a word's key apart. The field is 0 for any other key.
func cutField(key []byte) (word []byte, f field, rest []byte) {
	for i := 0; i+1 < len(key) && key[i] != 0xFF; i++ {
		if key[i] == 0 {
			return key[:i], field(key[i+1]), key[i+2:]
		}
	}
	return nil, 0, nil
}

// appendStem appends what the keys of the words with a stem start with.
func appendStem(dst []byte, stemmer words.Stemmer, stem string) []byte {
	return append(append(append(append(dst, stemKeys...), byte(stemmer)), stem...), 0)
}

// A wordLength is the end of one of the vocabularyKeys.
type wordLength struct{ characters, bytes byte }

func (n wordLength) key() string { return vocabularyKeys + string([]byte{n.characters, n.bytes}) }

// maxNameWords is how many words of a name, or of a link's text, are indexed.
const maxNameWords = 31

// A namePosition says which name has a word, how many words that name has, and which
// of them this is. Name 0 is the page's, and name i is that of its i-th section. The
// words of a name have consecutive positions, so phrases match as in any field.
type namePosition int

// maxSections keeps a namePosition below maxPosition.
const maxSections = 1<<20 - 1

func newNamePosition(name, length, word int) namePosition {
	return namePosition(name<<10 | length<<5 | word)
}

func (p namePosition) name() int   { return int(p >> 10) }
func (p namePosition) length() int { return int(p >> 5 & maxNameWords) }
func (p namePosition) word() int   { return int(p & maxNameWords) }

// A linkKey ends the key of a word in the text of a link. All the pages that link to
// a target with the same text share it, so its posting list has one entry for each.
// They are entries of the linking pages, and so go when those do.
type linkKey struct {
	target   uint32 // as from hashTarget
	text     uint16 // a hash that tells apart the texts of links to one target
	position namePosition
}

const linkKeyBytes = 8

func (k linkKey) appendTo(key []byte) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(k.target)<<32|uint64(k.text)<<16|uint64(k.position))
}

// group is the same for all words of one text.
func (k linkKey) group() uint64 {
	return uint64(k.target)<<32 | uint64(k.text)<<16 | uint64(k.position.length())
}

func decodeLinkKey(data []byte) linkKey {
	n := binary.BigEndian.Uint64(data)
	return linkKey{uint32(n >> 32), uint16(n >> 16), namePosition(uint16(n))}
}

// A record describes a document. Records have one size, so they are used as they
// lie in block 0. Their numbers are little-endian:
//
//	page:8 generation:8 content:8 target:4 bodyWords:4 sections:4 titleWords:1 linkShare:1 stemmer:1 flags:1
type record [recordBytes]byte

const recordBytes = 40

// The flags of a record.
const (
	aliasFlag     = 1 << iota // the page names another URL as its canonical one
	tombstoneFlag             // the page has left the index
)

// page is the store's ID of the page.
func (r *record) page() int64 { return int64(binary.LittleEndian.Uint64(r[0:])) }

// generation is the ID of the segment that first had the document, or 0 while it is
// still there. Of a page's documents, only that of the latest generation counts.
func (r *record) generation() int64 { return int64(binary.LittleEndian.Uint64(r[8:])) }

// content is a hash of the title and text, which duplicates share.
func (r *record) content() uint64 { return binary.LittleEndian.Uint64(r[16:]) }

// target is the hash of the URL, by which links find the document.
func (r *record) target() uint32 { return binary.LittleEndian.Uint32(r[24:]) }

func (r *record) bodyWords() int  { return int(binary.LittleEndian.Uint32(r[28:])) }
func (r *record) sections() int   { return int(binary.LittleEndian.Uint32(r[32:]) & maxSections) }
func (r *record) titleWords() int { return int(r[36]) }

// linkShare is how much of the text is that of links, from 0 to 1.
func (r *record) linkShare() float32 { return float32(r[37]) / 255 }

func (r *record) stemmer() words.Stemmer { return words.Stemmer(r[38]) }
func (r *record) is(flag byte) bool      { return r[39]&flag != 0 }

func (r *record) setPage(page int64)     { binary.LittleEndian.PutUint64(r[0:], uint64(page)) }
func (r *record) setGeneration(id int64) { binary.LittleEndian.PutUint64(r[8:], uint64(id)) }

// A description is what the analyzer puts in a record.
type description struct {
	content                         uint64
	target                          uint32
	bodyWords, sections, titleWords int
	linkShare                       float64
	stemmer                         words.Stemmer
	flags                           byte
}

func (d description) record() (r record) {
	binary.LittleEndian.PutUint64(r[16:], d.content)
	binary.LittleEndian.PutUint32(r[24:], d.target)
	binary.LittleEndian.PutUint32(r[28:], uint32(d.bodyWords))
	binary.LittleEndian.PutUint32(r[32:], uint32(d.sections))
	r[36], r[37], r[38], r[39] = byte(min(d.titleWords, 255)), byte(min(d.linkShare, 1)*255), byte(d.stemmer), d.flags
	return r
}

// A stemmerSet has a bit for each of some stemmers.
type stemmerSet uint32

func (s stemmerSet) has(stemmer words.Stemmer) bool { return s&(1<<stemmer) != 0 }

// A summary is what is known of a segment without reading a block.
type summary struct {
	version  int
	nonce    uint64 // random; names the segment in caches, where an ID might come round again
	bytes    int
	stemmers stemmerSet // those of its documents
}

func (s summary) encode() []byte {
	data := binary.LittleEndian.AppendUint64(varint.AppendInt(nil, s.version), s.nonce)
	return varint.AppendInt(varint.AppendInt(data, s.bytes), int(s.stemmers))
}

func decodeSummary(data []byte) (summary, error) {
	in := varint.NewReader(data)
	s := summary{version: in.Int()}
	if s.version != version && !in.Damaged() {
		return s, ErrVersion
	}
	nonce := in.Next(8)
	if s.bytes, s.stemmers = in.Int(), stemmerSet(in.Int()); in.Damaged() {
		return s, errDamaged
	}
	s.nonce = binary.LittleEndian.Uint64(nonce)
	return s, nil
}

// varintBytes returns the size of n as a varint.
func varintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }
