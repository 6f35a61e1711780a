package fetch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// classify notes what an answer says about trying again. A 503 with any
// Retry-After is a request to wait, even if the time has already come.
func (r *Response) classify(status int, header http.Header) {
	r.Passing, r.RetryAfter = statusMayPass(status), retryAfter(header)
	r.Throttled = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable && header.Get("Retry-After") != ""
}

// retryAfter reads Retry-After, which holds seconds or a date. A date is
// compared with the server's own clock where that is known.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}

// explain rewords the errors of net/http that hide their cause.
func explain(err error) error {
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(record.RecordHeader[:]) == "HTTP/" {
		return errors.New("the server speaks http, not https")
	}
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the server closed the connection without an answer")
	case strings.Contains(err.Error(), "response headers exceeded"):
		return fmt.Errorf("response headers are too large: over %d KiB", maxHeaderBytes>>10)
	}
	return err
}

// tlsAlert returns the fatal alert that a server sent, if err comes of one.
// Package tls reports it as if it were trouble on the network.
func tlsAlert(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return op.Err
	}
	return nil
}

func statusMayPass(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return status/100 == 5
}

// mayPass reports whether err is trouble on the network, as opposed to an
// answer that will be the same next time.
func mayPass(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, ErrPrivate) {
		return false
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	if errors.Is(err, ErrTimeout) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return true
	}
	// net/http exports no types for a connection or stream that the server gave up.
	message := err.Error()
	return strings.Contains(message, "server closed idle connection") || strings.Contains(message, "stream error") ||
		strings.Contains(message, "GOAWAY") || strings.Contains(message, "connection lost")
}
