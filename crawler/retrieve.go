package crawler

import (
	"context"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/sitemap"
)

// maxRobotsRedirects is the least that RFC 9309 asks a crawler to follow.
const maxRobotsRedirects = 5

// A retriever is the stage that makes requests.
type retriever struct {
	client *fetch.Client
	queue  *frontier
	memory *memory
}

func newRetriever(queue *frontier) *retriever {
	return &retriever{client: queue.client, queue: queue, memory: newMemory()}
}

// retrieve makes v's request, if it is to have one. A failure is a response too.
func (r *retriever) retrieve(ctx context.Context, v *visit) (*visit, error) {
	if v.started.IsZero() {
		return v, nil
	}
	if !r.queue.session.Holds(v.host.name) {
		r.queue.hosts.abandon(v)
		return v, nil
	}
	v.memory.memory = r.memory
	v.response = r.get(context.WithValue(ctx, accountKey{}, &v.memory), v)
	v.size = int64(len(v.response.Body))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.queue.finish(v)
	return v, nil
}

func (r *retriever) get(ctx context.Context, v *visit) fetch.Response {
	req := fetch.Request{URL: v.Task.URL}
	switch v.kind {
	case externalKind:
		req.Want = fetch.Nothing
	case sitemapKind:
		req.Want, req.MaxBytes = fetch.Any, sitemap.MaxSize
	case robotsKind:
		return r.getRobots(ctx, req.URL)
	}
	if v.mayBeUnchanged() {
		req.ETag, req.LastModified = v.Task.Version.ETag, v.Task.Version.LastModified
	}
	return r.client.Get(ctx, req)
}

// getRobots follows redirects at once, wherever they lead, as RFC 9309 has it.
// Those of pages go round the loop instead, where each hop is checked.
func (r *retriever) getRobots(ctx context.Context, url string) fetch.Response {
	for hops := 0; ; hops++ {
		response := r.client.Get(ctx, fetch.Request{URL: url, Want: fetch.Any, MaxBytes: robots.MaxSize})
		if response.Location == "" || hops == maxRobotsRedirects {
			return response
		}
		url = response.Location
	}
}

// mayBeUnchanged reports whether the URL's record will do if its content is the same.
func (v *visit) mayBeUnchanged() bool { return v.Task.Detail >= v.detail }
