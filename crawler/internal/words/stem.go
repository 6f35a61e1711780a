package words

import (
	"slices"
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
	"golang.org/x/text/unicode/norm"

	"github.com/braid/braid/crawler/internal/cache"
)

// A Stemmer reduces the forms of a word in one language to a common stem, with that
// language's Snowball algorithm. Its value is below 31, and may be stored.
type Stemmer uint8

// NoStemmer is for the languages that Snowball does not cover.
const NoStemmer Stemmer = 30

// algorithms is indexed by Stemmer, so new ones go at the end.
var algorithms = []struct {
	languages []string
	stem      func(*snowballstem.Env) bool
}{
	{[]string{"en", ""}, english.Stem},
	{[]string{"ar"}, arabic.Stem},
	{[]string{"da"}, danish.Stem},
	{[]string{"de"}, german.Stem},
	{[]string{"es"}, spanish.Stem},
	{[]string{"fi"}, finnish.Stem},
	{[]string{"fr"}, french.Stem},
	{[]string{"ga"}, irish.Stem},
	{[]string{"hu"}, hungarian.Stem},
	{[]string{"it"}, italian.Stem},
	{[]string{"nl"}, dutch.Stem},
	{[]string{"no", "nb", "nn"}, norwegian.Stem},
	{[]string{"pt"}, portuguese.Stem},
	{[]string{"ro"}, romanian.Stem},
	{[]string{"ru"}, russian.Stem},
	{[]string{"sv"}, swedish.Stem},
	{[]string{"ta"}, tamil.Stem},
	{[]string{"tr"}, turkish.Stem},
}

// StemmerFor returns the stemmer for a language tag in lower case, such as "pt-br".
// Without a tag it is that of English.
func StemmerFor(tag string) Stemmer {
	language, _, _ := strings.Cut(tag, "-")
	for i, algorithm := range algorithms {
		if slices.Contains(algorithm.languages, language) {
			return Stemmer(i)
		}
	}
	return NoStemmer
}

// stems remembers recent answers, since a crawl meets the same words again and again.
var stems = struct {
	sync.Mutex
	cache.Cache[stemming, string]
}{Cache: cache.Cache[stemming, string]{Size: 4 << 20}}

type stemming struct {
	stemmer  Stemmer
	spelling string
}

// Stem returns the folded stem of a word. Give it the word as it is spelled, not
// folded: the endings that it removes have accents.
func (s Stemmer) Stem(spelling []byte) string {
	stems.Lock()
	defer stems.Unlock()
	key := stemming{s, string(spelling)}
	stem, ok := stems.Get(key)
	if !ok {
		env := snowballstem.NewEnv(norm.NFC.String(strings.ToLower(key.spelling)))
		if int(s) < len(algorithms) {
			algorithms[s].stem(env)
		}
		stem = strings.Join(Split(env.Current()), "")
		stems.Put(key, stem, len(spelling)+len(stem))
	}
	return stem
}
