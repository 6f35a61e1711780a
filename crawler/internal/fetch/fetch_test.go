package fetch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, config Config) *Client {
	client, err := New(config)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// getFrom makes one request to a new server.
func getFrom(t *testing.T, config Config, handler http.HandlerFunc) Response {
	return getUpTo(t, 0, config, handler)
}

func getUpTo(t *testing.T, maxBytes int, config Config, handler http.HandlerFunc) Response {
	u := serve(t, handler) + "/a/"
	config.Seeds = []Seed{{URL: u}}
	return open(t, config).Get(t.Context(), Request{URL: u, MaxBytes: int64(maxBytes)})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestResponseCarriesWhatTheCrawlNeeds(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", `"1"`)
		w.Header().Add("X-Robots-Tag", "otherbot: nofollow")
		w.Header().Add("X-Robots-Tag", "noindex")
		http.ServeContent(w, r, "a.html", time.Unix(1e9, 0), strings.NewReader("hello"))
	})
	client := open(t, Config{Seeds: []Seed{{URL: origin + "/"}}})
	resp := client.Get(t.Context(), Request{URL: origin + "/"})
	require.NoError(t, resp.Err)
	assert.Equal(t, "hello", string(resp.Body))
	assert.True(t, resp.HTML && resp.NoIndex && !resp.NoFollow)

	assert.Equal(t, 304, client.Get(t.Context(), Request{URL: origin + "/", ETag: resp.ETag}).Status)
	assert.Equal(t, 304, client.Get(t.Context(), Request{URL: origin + "/", LastModified: resp.LastModified}).Status)
	assert.Empty(t, client.Get(t.Context(), Request{URL: origin + "/", Want: Nothing}).Body)
}

func TestRedirectsAreResolvedButNotFollowed(t *testing.T) {
	for location, want := range map[string]string{
		"../100%.html#x": "/100%.html", "/caf\xe9": "/caf%E9", "": "", "file:///etc/passwd": "", "http://[": "",
	} {
		resp := getFrom(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusFound)
		})
		assert.Equal(t, 302, resp.Status)
		assert.Equal(t, want == "", resp.Err != nil, location)
		assert.True(t, strings.HasSuffix(resp.Location, want) && !resp.Passing, location)
	}
}

func TestAStrayPercentIsSentAsWrittenThenEscaped(t *testing.T) {
	// Go's own server refuses the first spelling.
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<p>", r.RequestURI) })
	resp := open(t, Config{Seeds: []Seed{{URL: origin + "/"}}}).Get(t.Context(), Request{URL: origin + "/100%.html?flag"})
	assert.Equal(t, "<p>/100%25.html?flag", string(resp.Body))

	resp = open(t, Config{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: 200, Body: io.NopCloser(strings.NewReader("<p>" + r.URL.RequestURI()))}, nil
	})}).Get(t.Context(), Request{URL: "http://h.test/100%.html?flag"})
	assert.Equal(t, "<p>/100%.html?flag", string(resp.Body))
}

func TestOtherContentIsNotDownloaded(t *testing.T) {
	for _, contentType := range [][]string{{"application/pdf"}, nil} {
		resp := getFrom(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Content-Type"] = contentType
			fmt.Fprint(w, "%PDF-", strings.Repeat("x", 1000))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		require.NoError(t, resp.Err)
		assert.Equal(t, "application/pdf", resp.ContentType)
		assert.Empty(t, resp.Body)
	}
}

var compressors = map[string]func(io.Writer) io.WriteCloser{
	"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) },
	"zstd": func(w io.Writer) io.WriteCloser {
		z, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17))
		return z
	},
}

func TestBodiesAreDecompressedUpToTheLimit(t *testing.T) {
	page := bytes.Repeat([]byte("0123456789"), 20_000)
	for coding, compressor := range compressors {
		var packed bytes.Buffer
		w := compressor(&packed)
		_, err := w.Write(page)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		for _, limit := range []int{len(page), len(page) - 1} {
			var charged int64
			resp := getUpTo(t, limit, Config{
				Charge: func(_ context.Context, n int64) error { charged += n; return nil },
			}, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/html")
				w.Header().Set("Content-Encoding", coding)
				_, _ = w.Write(packed.Bytes())
			})
			assert.True(t, bytes.Equal(page[:limit], resp.Body), coding)
			assert.Equal(t, limit < len(page), resp.Truncated, coding)
			assert.Equal(t, resp.Truncated, resp.Err != nil, coding)
			assert.False(t, resp.Passing)
			assert.Equal(t, []int64{charged, charged}, []int64{resp.Charged, int64(limit) + 1})
			resp.Release()
		}
	}
}

func TestAnEndlessBodyStopsAtTheSizeLimit(t *testing.T) {
	resp := getUpTo(t, maxTruncatedPage+1, Config{}, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = fmt.Fprint(w, "<p>", strings.Repeat("語", 1000))
		}
	})
	require.ErrorIs(t, resp.Err, ErrTooLarge)
	assert.Equal(t, maxTruncatedPage, len(resp.Body)) //nolint:testifylint // Len would print the body
}

// drip gives a byte a second.
type drip struct{ ctx context.Context }

func (d drip) Read(p []byte) (int, error) {
	select {
	case <-time.After(time.Second):
		return copy(p, "x"), nil
	case <-d.ctx.Done():
		return 0, d.ctx.Err()
	}
}

func TestADrippingBodyStopsAtTheTimeLimitNotCountingWaitsForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resp := open(t, Config{
			Timeout: 3500 * time.Millisecond,
			Charge:  func(context.Context, int64) error { time.Sleep(time.Hour); return nil },
			Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				header := http.Header{"Content-Type": {"text/html"}}
				return &http.Response{StatusCode: 200, Header: header, ContentLength: -1, Body: io.NopCloser(drip{r.Context()})}, nil
			}),
		}).Get(t.Context(), Request{URL: "http://h.test/"})
		require.ErrorIs(t, resp.Err, ErrTimeout)
		assert.Equal(t, "xxx", string(resp.Body))
		assert.True(t, resp.Truncated && !resp.Passing)
	})
}

func TestFailuresArePassingOrLasting(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
	for wire, passing := range map[string]bool{
		"":                                   true,
		ok + "Content-Length: 9\r\n\r\nhalf": true,
		"HTTP/1.1 503 Busy\r\n\r\n":          true,
		"HTTP/1.1 429 Slow down\r\n\r\n":     true,
		"HTTP/1.1 404 Not found\r\n\r\n":     false,
		"SSH-2.0\r\n":                        false,
		ok + "Content-Encoding: gzip\r\n\r\nthis is not gzip":           false,
		ok + "X: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n\r\n": false,
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() {
			defer listener.Close()
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = http.ReadRequest(bufio.NewReader(conn))
				fmt.Fprint(conn, wire)
			}
		}()
		u := "http://" + listener.Addr().String() + "/"
		resp := open(t, Config{Seeds: []Seed{{URL: u}}}).Get(t.Context(), Request{URL: u})
		assert.True(t, resp.Err != nil || resp.Status >= 400, "%.80q", wire)
		assert.Equal(t, passing, resp.Passing, "%.80q: %v", wire, resp.Err)
	}

	resp := getFrom(t, Config{Timeout: 20 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	require.ErrorIs(t, resp.Err, ErrTimeout)
	assert.True(t, resp.Passing && !resp.Truncated)
}

func TestTLSFailuresLastAndNameTheirCause(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	plain := strings.Replace(serve(t, http.NotFound), "http:", "https:", 1)
	for u, cause := range map[string]string{secure.URL + "/": "certificate", plain + "/": "speaks http"} {
		resp := open(t, Config{Seeds: []Seed{{URL: u}}}).Get(t.Context(), Request{URL: u})
		assert.ErrorContains(t, resp.Err, cause)
		assert.False(t, resp.Passing)
	}
}

func TestHTTP2IsUsedWhereOffered(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/abort" {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "<p>", r.Proto, " ", r.RequestURI)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	client := open(t, Config{Seeds: []Seed{{URL: server.URL + "/"}}})
	client.transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	for _, target := range []string{"/a|b?flag", "//a|b"} {
		resp := client.Get(t.Context(), Request{URL: server.URL + target})
		assert.Equal(t, "<p>HTTP/2.0 "+target, string(resp.Body), resp.Err)
	}
	assert.True(t, client.Get(t.Context(), Request{URL: server.URL + "/abort"}).Passing)
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "Mon, 01 Jan 2001 00:01:00 GMT": time.Minute, "Sun, 31 Dec 2000 00:00:00 GMT": 0, "-1": 0, "soon": 0,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}, "Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}}), value)
	}
}

func TestSecretsReachOnlyTheSeedsOriginAndCookiesTheirDomain(t *testing.T) {
	var sent http.Header
	client := open(t, Config{
		Seeds:  []Seed{{URL: "http://a.co.uk/", User: url.UserPassword("ann", "pw")}, {URL: "https://secure.test/"}},
		Header: http.Header{"x-key": {"k"}},
		Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
			sent = r.Header
			return &http.Response{StatusCode: 404, Header: http.Header{"Set-Cookie": {"own=1; Domain=a.co.uk", "wide=1; Domain=co.uk"}}}, nil
		}),
	})
	for _, c := range [][2]string{
		{"http://a.co.uk/", "k|Basic YW5uOnB3|"},
		{"https://a.co.uk/", "k|Basic YW5uOnB3|own=1"},
		{"http://a.co.uk:81/", "||own=1"},
		{"http://www.a.co.uk/", "||own=1"},
		{"http://b.co.uk/", "||"},
		{"https://secure.test/", "k||"},
		{"http://secure.test/", "||"},
	} {
		client.Get(t.Context(), Request{URL: c[0]})
		assert.Equal(t, c[1], sent.Get("X-Key")+"|"+sent.Get("Authorization")+"|"+sent.Get("Cookie"), c[0])
		assert.Equal(t, DefaultUserAgent, sent.Get("User-Agent"))
	}
}

func TestABadHeaderIsRefusedWithoutShowingIt(t *testing.T) {
	for _, header := range []http.Header{{"X-Key": {"secret\r\nHost: x"}}, {"Bearer secret": {""}}} {
		_, err := New(Config{Header: header})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAnUnwantedBodyIsNotWaitedFor(t *testing.T) {
	const timeout = time.Minute
	start := time.Now()
	resp := getFrom(t, Config{Timeout: timeout}, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "image/png")
		w.Header().Set("Content-Length", "100")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	require.NoError(t, resp.Err)
	assert.Less(t, time.Since(start), timeout)
}

func TestACookieGoesBackAsItWasSet(t *testing.T) {
	u, jar := &url.URL{Scheme: "http", Host: "h.test", Path: "/"}, newJar()
	jar.keep(u, http.Header{"Set-Cookie": {`a= b c+%20 `, `j={"k":"é"}; Path=/`, `q="x"`, "gone=1; Max-Age=0", "no=1; Path=/other"}})
	header := http.Header{"Cookie": {"own=1"}}
	jar.add(u, header)
	assert.Equal(t, []string{`own=1; a=b c+%20; j={"k":"é"}; q="x"`}, header["Cookie"])
}

func TestATLSAlertIsARefusalThatWillNotPass(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, io.EOF }}
	server.StartTLS()
	defer server.Close()
	u := server.URL + "/"
	resp := open(t, Config{Seeds: []Seed{{URL: u}}}).Get(t.Context(), Request{URL: u})
	require.ErrorContains(t, resp.Err, "refused the TLS handshake")
	assert.False(t, resp.Passing)
}

func TestListsTakesWhatMayBeASitemap(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = r.URL.Query()["type"]
		fmt.Fprint(w, "words")
	})
	client := open(t, Config{Seeds: []Seed{{URL: origin + "/"}}})
	for target, wanted := range map[string]bool{
		"/?type=text/html": true, "/?type=Text/XML": true, "/?type=application/rss%2Bxml": true, "/?type=text/plain": true, "/": true,
		"/a.gz?type=application/octet-stream": true, "/a.iso?type=application/octet-stream": false, "/?type=image/png": false,
	} {
		resp := client.Get(t.Context(), Request{URL: origin + target, Want: Lists})
		assert.Equal(t, wanted, len(resp.Body) > 0, target)
	}
}
