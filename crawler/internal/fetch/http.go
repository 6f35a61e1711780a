package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/braid/braid/crawler/internal/trouble"
	"github.com/braid/braid/crawler/internal/weburl"
)

// An unwanted body is read to keep its connection, if it is so short that it
// has usually come with the headers.
const (
	maxDrain     = 4 << 10
	maxDrainTime = 100 * time.Millisecond
)

func (c *Client) newTransport() *http.Transport {
	config := &c.config
	return &http.Transport{
		Proxy: func(req *http.Request) (*url.URL, error) {
			proxy, _ := req.Context().Value(proxyKey{}).(*url.URL)
			return proxy, nil
		},
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, answer *http.Response) error {
			if answer.StatusCode != http.StatusOK {
				return &proxyAnswer{answer.StatusCode, answer.Header}
			}
			return nil
		},
		DialContext: c.dial,
		// All requests to a host share one HTTP/2 connection, and a timeout does not
		// close it. Pings find a dead one while its requests still have time.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: config.Timeout / 3, PingTimeout: config.Timeout / 3},
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		TLSHandshakeTimeout:    config.Timeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		MaxIdleConns:           max(512, config.PerHost),
		MaxIdleConnsPerHost:    max(4, config.PerHost),
		IdleConnTimeout:        time.Minute,
	}
}

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if c.files.areScarce() {
		c.closeIdle()
	}
	dial, timeout := c.guard.dial, c.config.Timeout
	if ctx.Value(proxyKey{}) != nil {
		// The user chose this address. If it is silent, the dial must fail before the
		// request's own time is up, which would be blamed on the site.
		dial, timeout = c.guard.network.dial, timeout/2
	}
	// The transport lets a dial outlive the request that started it.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return c.files.track(conn), nil
}

func (c *Client) getHTTP(ctx context.Context, req Request) (resp Response) {
	timed, clock := startClock(ctx, c.config.Timeout)
	defer clock.stop()
	answer, err := c.send(timed, req)
	if err == nil {
		defer answer.Body.Close()
		err = c.receive(ctx, clock, req, answer, &resp)
	}
	if err != nil {
		if errors.Is(context.Cause(timed), ErrTimeout) {
			err = fmt.Errorf("%w after %v", ErrTimeout, c.config.Timeout)
			resp.Truncated = len(resp.Body) > 0
		}
		resp.Err, resp.Passing = explain(err), !resp.Truncated && mayPass(err)
		if alert := tlsAlert(err); alert != nil && resp.Status == 0 {
			resp.Err, resp.Passing = fmt.Errorf("the server refused the TLS handshake: %w", alert), false
		}
		if refusal, ok := errors.AsType[*proxyAnswer](err); ok {
			resp.classify(refusal.status, refusal.header)
		}
		if isProxyFault(err) {
			resp.Err = fmt.Errorf("%w: %w", trouble.ErrProxy, err)
		}
	}
	return resp
}

func (c *Client) send(ctx context.Context, req Request) (*http.Response, error) {
	target := weburl.ForRequest(req.URL, false)
	guarded := c.proxy != nil // when dialling
	if guarded {
		proxy, err := c.proxy(target)
		if err != nil {
			// The library's message may hold the proxy's password.
			return nil, fmt.Errorf("%w: its setting in the environment is not valid", trouble.ErrProxy)
		}
		if proxy != nil {
			ctx, guarded = context.WithValue(ctx, proxyKey{}, proxy), false
			target = weburl.ForRequest(req.URL, !strings.HasPrefix(proxy.Scheme, "socks"))
		}
	}
	if !guarded {
		if err := c.guard.check(ctx, target.Hostname()); err != nil {
			return nil, err
		}
	}

	header, ok := c.trusted[weburl.Origin(req.URL)]
	if !ok {
		header = c.public
	}
	out := (&http.Request{
		Method: http.MethodGet, URL: target, Host: header.Get("Host"), Header: maps.Clone(header),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}).WithContext(ctx)
	if req.ETag != "" {
		out.Header["If-None-Match"] = []string{req.ETag}
	}
	if req.LastModified != "" {
		out.Header["If-Modified-Since"] = []string{req.LastModified}
	}
	c.jar.add(target, out.Header)
	answer, err := c.transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	if answer.Body == nil { // as http.Client allows of a custom transport
		answer.Body = http.NoBody
	}
	if answer.StatusCode == http.StatusProxyAuthRequired && ctx.Value(proxyKey{}) != nil {
		_ = answer.Body.Close() // nothing of it is wanted
		return nil, &proxyAnswer{answer.StatusCode, answer.Header}
	}
	c.jar.keep(target, answer.Header)
	return answer, nil
}

// receive fills in resp from the server's answer.
func (c *Client) receive(ctx context.Context, clock *clock, req Request, answer *http.Response, resp *Response) error {
	header := answer.Header
	resp.Status, resp.Header = answer.StatusCode, header
	resp.classify(resp.Status, header)
	resp.setContentType(strings.Join(header["Content-Type"], ", "))
	resp.ETag, resp.LastModified = printable(header.Get("Etag")), printable(header.Get("Last-Modified"))
	resp.Refresh = weburl.EscapeNonASCII(header.Get("Refresh"))
	for _, value := range header["X-Robots-Tag"] {
		resp.Add(value, c.token)
	}

	untyped := resp.ContentType == "" && (req.Want == HTML || req.Want == Lists)
	if !untyped && !req.wants(resp) || resp.Status/100 != 2 {
		if 0 < answer.ContentLength && answer.ContentLength <= maxDrain {
			clock.shorten(maxDrainTime)
			_, _ = io.CopyN(io.Discard, answer.Body, maxDrain+1) // failing only costs the connection
		}
		return resp.setLocation(req.URL, header.Get("Location"))
	}

	body, done, err := decompress(answer.Body, header["Content-Encoding"])
	if err != nil {
		return err
	}
	defer done()
	size := answer.ContentLength
	if header["Content-Encoding"] != nil {
		size = -1
	}
	if untyped {
		peeker := bufio.NewReader(body)
		start, err := peeker.Peek(512)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		// Without its parameter, which would claim that the page is UTF-8.
		sniffed, _, _ := strings.Cut(http.DetectContentType(start), ";")
		if resp.setContentType(sniffed); !req.wants(resp) {
			return nil
		}
		body = peeker
	}
	return resp.read(body, size, req.MaxBytes, c.charger(ctx, clock))
}

func (r *Response) setContentType(contentType string) {
	r.ContentType = printable(contentType)
	kind := mediaType(contentType)
	r.HTML = kind == "text/html" || kind == "application/xhtml+xml"
}

// mediaType returns the first type in a Content-Type, however odd its parameters.
func mediaType(contentType string) string {
	end := strings.IndexAny(contentType+";", ";,")
	return strings.ToLower(strings.TrimSpace(contentType[:end]))
}

func (r *Response) setLocation(from, location string) error {
	if r.Status/100 != 3 || r.Status == http.StatusNotModified {
		return nil
	}
	if location == "" {
		return errors.New("redirect without a Location")
	}
	var ok bool
	if r.Location, ok = weburl.Resolve(from, weburl.EscapeNonASCII(location)); !ok {
		return fmt.Errorf("redirect to %.200q, which is no http or https URL", location)
	}
	return nil
}

// printable drops a header value that could not be stored as text or sent back.
func printable(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7F || r == '\uFFFD' }) {
		return ""
	}
	return value
}
