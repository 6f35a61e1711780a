package fetch

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pack(t *testing.T, compressor func(io.Writer) io.WriteCloser, text string) string {
	var packed strings.Builder
	w := compressor(&packed)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func rawDeflate(w io.Writer) io.WriteCloser {
	z, _ := flate.NewWriter(w, flate.BestSpeed)
	return z
}

func getCoded(t *testing.T, coding, body string) Response {
	return getFrom(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", coding)
		fmt.Fprint(w, body)
	})
}

func TestCompressedBodiesMayHaveStrayBytesButNotBeCutShort(t *testing.T) {
	page := strings.Repeat("<p>hello", 9000)
	gz := compressors["gzip"]
	for name, c := range map[string]struct{ coding, body string }{
		"gzip":         {"gzip", pack(t, gz, page)},
		"gzip members": {"gzip", pack(t, gz, page[:9]) + pack(t, gz, "") + pack(t, gz, page[9:])},
		"brotli":       {"br", pack(t, compressors["br"], page)},
		"zlib":         {"deflate", pack(t, compressors["deflate"], page)},
		"raw deflate":  {"deflate", pack(t, rawDeflate, page)},
	} {
		for _, stray := range []string{"", "\n", "\x00\x00\x00", "<!-- served from a cache -->"} {
			resp := getCoded(t, c.coding, c.body+stray)
			require.NoError(t, resp.Err, "%s, %q", name, stray)
			assert.Equal(t, page, string(resp.Body), "%s, %q", name, stray)
		}
		for _, length := range []int{1, len(c.body) - 20, len(c.body) - 3} {
			require.Error(t, getCoded(t, c.coding, c.body[:length]).Err, "%s, %d bytes", name, length)
		}
		require.NoError(t, getCoded(t, c.coding, "").Err, name)
	}
}
