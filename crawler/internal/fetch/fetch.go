// Package fetch makes one request: for a URL over HTTP, or for a file in a
// folder. It follows no redirect and retries nothing. It says what came back
// and whether a failure may pass, and leaves the policy to its caller.
package fetch

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/trouble"
	"github.com/braid/braid/crawler/internal/weburl"
)

// Defaults and limits.
const (
	DefaultUserAgent = "braid/1.0"
	DefaultTimeout   = 30 * time.Second
	defaultMaxBytes  = 32 << 20
	maxHeaderBytes   = 256 << 10
)

// Causes that [Response.Err] may wrap.
var (
	ErrPrivate       = errors.New("private address that no seed named")
	ErrOutsideFolder = errors.New("outside the folder being crawled")
	ErrTooLarge      = errors.New("body is too large")
	ErrTimeout       = errors.New("timed out")
)

// A Seed is a canonical URL that the user gave.
type Seed struct {
	URL  string
	User *url.Userinfo // credentials for its origin, or nil
}

// Config sets up a [Client]. Zero fields take their defaults.
type Config struct {
	// Seeds decide who is trusted. Header and credentials go only to a seed's
	// origin or its upgrade to https. Files are read only in a seed's folder.
	Seeds []Seed
	// Hosts are further host names that may have private addresses.
	Hosts []string

	// Mount, if set, has a folder answer for the URLs under which it will be published.
	Mount Mount
	// ExactFiles keeps /about from finding about.html in a folder.
	ExactFiles bool

	// Transport replaces the default, which takes proxies from the environment.
	// It does its own dialling, so private addresses are then refused only where
	// a URL spells them out.
	Transport http.RoundTripper
	UserAgent string
	Header    http.Header
	Timeout   time.Duration // for a request and its whole body
	PerHost   int           // connections to keep open to each host

	// Charge, if set, is called before a body takes n more bytes of memory. It may
	// block, which does not count towards Timeout. An error fails the request.
	Charge func(ctx context.Context, n int64) error
}

// Want says which bodies are worth downloading.
type Want int

// Only the body of a 2xx response is ever read.
const (
	HTML  Want = iota
	Lists      // HTML, and whatever may be a sitemap
	Any
	Nothing
)

// wants reports whether req asks for the body of r.
func (req *Request) wants(r *Response) bool {
	switch w := req.Want; {
	case w == Any, req.StyleSheets && r.IsStyleSheet():
		return true
	case w == Nothing:
		return false
	case r.HTML, w == HTML:
		return r.HTML
	}
	switch kind := mediaType(r.ContentType); kind {
	case "text/plain", "application/gzip", "application/x-gzip":
		return true
	case "application/octet-stream":
		path, _, _ := strings.Cut(req.URL, "?")
		return strings.HasSuffix(path, ".gz") || strings.HasSuffix(path, ".xml") || strings.HasSuffix(path, ".txt")
	default:
		return strings.HasSuffix(kind, "/xml") || strings.HasSuffix(kind, "+xml")
	}
}

// A Request asks for one canonical URL.
type Request struct {
	URL                string
	ETag, LastModified string // from an earlier Response, to get a 304 if nothing changed
	Want               Want
	StyleSheets        bool  // are wanted too
	Accept             []int // error statuses that are to count as an answer like any other
	MaxBytes           int64 // of the body, once decompressed; 32 MiB by default
}

// A Response is the outcome of a [Request], good or bad.
type Response struct {
	Status             int         // 0 if nothing was received
	Header             http.Header // nil for a file
	ContentType        string
	HTML               bool
	Location           string // the canonical target of a redirect
	Refresh            string // the header of that name, with bytes outside ASCII escaped
	Root               string // for a file, the URL of the folder being crawled
	ETag, LastModified string
	Throttled          bool          // the server or the proxy asked us to come back later
	RetryAfter         time.Duration // how much later, if it said
	robots.Directives                // from X-Robots-Tag

	// StandIn marks a page that was made up for a URL in a folder which names no
	// file exactly. Its canonical link is the file that a static host would serve,
	// if there is one. For a directory it also links to the pages and directories inside.
	StandIn bool

	Body      []byte // valid until Release
	Truncated bool   // the body passed the limit that Err names, and Body is its start
	Charged   int64  // the sum given to Config.Charge, which the caller refunds

	Err      error  // nil for any complete response, whatever its status
	Hint     string // for a missing file, what its link may have meant
	Accepted bool   // Status is one of those in Request.Accept
	Passing  bool   // Status or Err is a failure that a later try may not meet

	buffer *[]byte
}

// IsOwnFault reports whether Err comes of this machine, its proxy or a rule of the
// crawl, and so says nothing about the URL.
func (r *Response) IsOwnFault() bool {
	return errors.Is(r.Err, ErrPrivate) || errors.Is(r.Err, ErrOutsideFolder) || errors.Is(r.Err, trouble.ErrExhausted) || errors.Is(r.Err, trouble.ErrProxy)
}

// IsStyleSheet reports whether the content is CSS.
func (r *Response) IsStyleSheet() bool { return mediaType(r.ContentType) == "text/css" }

// A Client fetches for one crawl. It is safe for concurrent use.
type Client struct {
	config    Config
	token     string
	public    http.Header            // sent to everybody
	trusted   map[string]http.Header // sent instead to these origins
	jar       *jar
	guard     *guard
	folders   mounts
	files     *descriptors
	spellings spellings

	openFolder func(dir string) (folder, error)

	transport http.RoundTripper
	proxy     func(*url.URL) (*url.URL, error) // nil with a custom transport
}

// New returns a Client, which must be closed.
func New(config Config) (*Client, error) { return newClient(config, systemNetwork()) }

func newClient(config Config, network network) (*Client, error) {
	config.UserAgent = cmp.Or(config.UserAgent, DefaultUserAgent)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	c := &Client{config: config, token: robots.Token(config.UserAgent), transport: config.Transport}
	c.spellings.byDir = map[directory]*listing{}
	c.openFolder = func(dir string) (folder, error) { return os.OpenRoot(dir) }
	if err := c.prepareHeaders(); err != nil {
		return nil, err
	}
	if c.transport != nil {
		network = network.withoutLookups()
	}
	c.guard, c.files = &guard{network: network}, newDescriptors(cmp.Or(network.files, ampleFiles))
	if c.transport == nil {
		c.proxy = network.proxy
		c.transport = c.newTransport()
	}
	if config.Mount != (Mount{}) {
		c.folders.add(config.Mount)
	}
	for _, seed := range config.Seeds {
		c.Allow(seed.URL)
	}
	for _, host := range config.Hosts {
		if !strings.HasPrefix(host, "*") { // anybody might own a subdomain
			c.guard.name((&url.URL{Host: host}).Hostname())
		}
	}
	return c, nil
}

// Allow lets the Client reach a further seed: its folder, or its host even if
// that is private. The seed gets no headers or credentials.
func (c *Client) Allow(seedURL string) {
	if weburl.IsFile(seedURL) {
		dir := weburl.Dir(seedURL)
		c.folders.add(Mount{URL: dir, Dir: weburl.FilePath(dir)})
	} else {
		c.guard.name(weburl.Hostname(seedURL))
	}
}

func (c *Client) prepareHeaders() error {
	c.public = http.Header{
		"User-Agent":      {c.config.UserAgent},
		"Accept":          {"text/html,application/xhtml+xml,*/*;q=0.8"},
		"Accept-Encoding": {"gzip, br, zstd"},
	}
	private := c.public.Clone()
	for name, values := range c.config.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New("a header's name is empty or has a character that HTTP does not allow")
		}
		private[http.CanonicalHeaderKey(name)] = values
	}
	for name, values := range private {
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return fmt.Errorf("the value of the %s header has a control character", name)
		}
	}
	c.jar = newJar(private["Cookie"]...)
	c.trusted = make(map[string]http.Header)
	for _, seed := range c.config.Seeds {
		origin, header := weburl.Origin(seed.URL), private
		if seed.User != nil {
			password, _ := seed.User.Password()
			header = private.Clone()
			header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(seed.User.Username()+":"+password)))
		}
		for _, origin := range []string{origin, strings.Replace(origin, "http:", "https:", 1)} {
			if seed.User != nil || c.trusted[origin] == nil {
				c.trusted[origin] = header
			}
		}
	}
	return nil
}

// IsLocal reports whether url is read from a folder, with no server to ask.
func (c *Client) IsLocal(url string) bool { return c.config.Mount.IsLocal(url) }

// Get makes the request. Once ctx has ended, the Response says nothing about
// the URL and should only be released.
func (c *Client) Get(ctx context.Context, req Request) Response {
	select {
	case c.files.requests <- struct{}{}:
		defer func() { <-c.files.requests }()
	case <-ctx.Done():
		return Response{Err: ctx.Err()}
	}
	req.MaxBytes = cmp.Or(req.MaxBytes, defaultMaxBytes)
	get := c.getHTTP
	if c.IsLocal(req.URL) {
		get = c.getFile
	}
	resp := get(ctx, req)
	// Browsers send "/100%.html" as it is, and some servers want it so. Others
	// refuse to parse it, and serve the page under its proper spelling.
	if resp.Status == http.StatusBadRequest {
		if proper := weburl.EscapeStrayPercents(req.URL); proper != req.URL {
			req.URL = proper
			resp = get(ctx, req)
		}
	}
	if err := shortage(resp.Err); err != nil {
		c.closeIdle()
		resp.Err, resp.Passing = err, true
	}
	if resp.Status >= http.StatusBadRequest && slices.Contains(req.Accept, resp.Status) {
		resp.Accepted, resp.Passing, resp.Throttled, resp.RetryAfter = true, false, false, 0
	}
	if resp.Truncated && resp.HTML && req.Want != Any {
		resp.keepStart()
	}
	return resp
}

// Close drops the connections that the Client opened.
func (c *Client) Close() { c.closeIdle() }

func (c *Client) closeIdle() {
	if c.config.Transport == nil {
		c.transport.(*http.Transport).CloseIdleConnections()
	}
}
