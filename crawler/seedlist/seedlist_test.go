package seedlist_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/braid/braid/crawler/seedlist"
)

func ExampleRead() {
	seeds, err := seedlist.Read(strings.NewReader("# Manuals\r\nhttps://example.org/a/\r\n\r\n  example.org/docs  # bare\r\n"))
	fmt.Println(seeds, err)
	// Output: [https://example.org/a/ example.org/docs] <nil>
}

func TestHowAListWasSavedDoesNotMatter(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("http://a.test/é#x\r\nb.test/docs\r\n")
	require.NoError(t, err)
	for _, list := range []string{
		"http://a.test/é#x\nb.test/docs\n",
		"\ufeffhttp://a.test/é#x\r\n\ufeffb.test/docs",
		"http://a.test/é#x\rb.test/docs\r",
		"# list\n\n \t\n\u00a0http://a.test/é#x\t# first\n\"b.test/docs\"\u200b \n\"\"\n",
		utf16,
	} {
		seeds, err := seedlist.Read(iotest.OneByteReader(strings.NewReader(list)))
		require.NoError(t, err)
		assert.Equal(t, []string{"http://a.test/é#x", "b.test/docs"}, seeds, "%q", list)
	}
}

func TestABadLineIsNamedByItsNumber(t *testing.T) {
	for line, cause := range map[string]string{
		"ftp://ann:secret@a.test/":      "only http",
		"not a url":                     "neither",
		"http://a.test/ http://b.test/": "one seed a line",
		"http://a.test/caf\xe9":         "UTF-8",
		strings.Repeat("a", 100_000):    "longer",
	} {
		_, err := seedlist.Read(strings.NewReader("a.test\r\n\r\n" + line + "\r\n"))
		require.ErrorContains(t, err, "line 3: ")
		assert.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "secret")
	}
}
