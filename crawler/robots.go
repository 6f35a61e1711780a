package crawler

import (
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

const (
	policyLife       = 24 * time.Hour // RFC 9309, section 2.4
	failedPolicyLife = time.Minute

	disallowed = "disallowed by robots.txt"
)

// A policy is what came of asking an origin for its robots.txt.
type policy struct {
	rules   robots.Rules
	size    int
	expires time.Time

	// If outcome is set, nothing is allowed, and every URL gets this record.
	outcome store.Outcome
	cause   string
}

// readPolicy follows RFC 9309, section 2.3.1: a file that is not there allows
// everything, and one that cannot be reached allows nothing.
func readPolicy(r *fetch.Response, token string) *policy {
	failed := func(outcome store.Outcome, cause string) *policy {
		return &policy{outcome: outcome, cause: cause, expires: time.Now().Add(failedPolicyLife)}
	}
	p := &policy{expires: time.Now().Add(policyLife)}
	switch {
	case r.Status/100 == 2 && (r.Err == nil || errors.Is(r.Err, fetch.ErrTooLarge)):
		p.rules, p.size = *robots.Parse(r.Body, token), len(r.Body)
	case errors.Is(r.Err, fetch.ErrPrivate), errors.Is(r.Err, fetch.ErrExhausted):
		return failed(store.Skipped, describe(r))
	case r.Throttled:
		return failed(store.Throttled, "robots.txt: "+describe(r))
	case r.Status == 0 && (!r.Passing || cannotConnect(r)):
		// There is no such server, so a link to it is broken whatever it would allow.
		return failed(store.Broken, describe(r))
	case r.Status < http.StatusMultipleChoices || r.Status >= http.StatusInternalServerError || r.Passing:
		return failed(store.Blocked, "robots.txt could not be read: "+describe(r))
	}
	return p
}

func cannotConnect(r *fetch.Response) bool {
	_, noName := errors.AsType[*net.DNSError](r.Err)
	op, ok := errors.AsType[*net.OpError](r.Err)
	return noName || ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// refuse returns a settled visit for j, unless its request is allowed.
func (p *policy) refuse(h *host, j *job) *visit {
	switch {
	case p.outcome != "":
		return newVisit(h, *j).postpone(p.outcome, p.cause)
	case !p.rules.Allows(weburl.Target(j.task.URL)):
		return newVisit(h, *j).settle(store.Blocked, disallowed)
	}
	return nil
}
