package record

import (
	"net/http"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/store"
)

// denial returns how r asks for credentials, if the fault may be the run's, or "".
// To a crawl that has never had any, a page that asks for them is simply private.
func (m *Maker) denial(j *job.Job, r *fetch.Response) (cause string) {
	if j.Kind == scope.Page && (m.keepsDenied(j, r) || (m.HadCredentials || m.HasCredentials) && !r.Accepted) {
		return policy.WantsCredentials(j.Task.URL, r)
	}
	return ""
}

// keepsDenied reports whether the old record outlasts a denial. It does not if a
// page other than a seed answers credentials with 403: that page has become private.
func (m *Maker) keepsDenied(j *job.Job, r *fetch.Response) bool {
	return wasLetIn(j, r) && (j.IsSeed() || m.HadCredentials && (!m.HasCredentials || r.Status != http.StatusForbidden))
}

// wasLetIn reports whether the URL's record shows that it was open to an earlier
// run. A redirect does not if r is one too, as both may lead to the sign-in page.
func wasLetIn(j *job.Job, r *fetch.Response) bool {
	return j.Task.Outcome == store.OK || j.Task.Outcome == store.Truncated ||
		j.Task.Outcome == store.Redirect && j.Task.Detail > store.Unsettled && r.Location == ""
}
