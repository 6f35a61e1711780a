package graph

import "github.com/braid/braid/crawler/store"

// A commit is the writing of one batch.
type commit struct {
	Tables
	admit    func(url string) bool
	finished []finished
	links    []int64 // scratch
	lowered  []int64 // records whose links have yet to hear of their lesser depth
}

// A finished result has its node saved, and its links and bulk still to come.
type finished struct {
	node   Node
	result *store.Result
}

// Commit applies a batch, other than its Settings and Pauses.
func Commit(tables Tables, batch store.Batch) error {
	c := &commit{Tables: tables, admit: batch.Admit}
	for _, step := range []func() error{
		each(batch.Forget, c.forget),
		each(batch.Seeds, c.addSeed), c.spreadDepths,
		each(batch.Sitemaps, c.addSitemap), c.spreadDepths,
		each(batch.Retries, c.retry),
		each(batch.Results, c.finish), c.saveRecords, c.spreadDepths,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func each[T any](items []T, apply func(*T) error) func() error {
	return func() error {
		for i := range items {
			if err := apply(&items[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// update changes the node of url, which it adds if add is set, and returns its ID.
func (c *commit) update(url string, add bool, change func(*Node)) (int64, error) {
	old, err := c.Find(url)
	if err != nil || old.ID == 0 && !add {
		return 0, err
	}
	n := old
	change(&n)
	err = c.Save(old, &n)
	return n.ID, err
}

// forget keeps the URL's node, as the links of other pages may hold its ID.
func (c *commit) forget(url *string) error {
	old, err := c.Find(*url)
	if err != nil || old.ID == 0 || old.Queued {
		return err
	}
	if err := c.Forget(&old); err != nil {
		return err
	}
	n := NewNode(*url)
	n.ID = old.ID
	return c.Save(old, &n)
}

func (c *commit) addSeed(seed *store.Seed) error {
	if err := c.AddSeed(*seed); err != nil {
		return err
	}
	_, err := c.update(seed.URL, true, func(n *Node) {
		c.lower(n, 0, "")
		n.Queued = n.Queued || n.Detail == store.Unsettled
	})
	return err
}

func (c *commit) addSitemap(sitemap *store.Sitemap) error {
	_, err := c.update(sitemap.URL, true, func(n *Node) {
		c.lower(n, 0, sitemap.Trail)
		if !n.Sitemap || n.Outcome == "" {
			n.Sitemap, n.Queued, n.Detail = true, true, store.Unsettled
		}
	})
	return err
}

func (c *commit) retry(retry *store.Retry) error {
	return c.requeue(retry.URL, store.Skipped, retry.Trail)
}

// requeue queues url with a new trail, if it is at rest with the given outcome.
func (c *commit) requeue(url string, outcome store.Outcome, trail string) error {
	_, err := c.update(url, false, func(n *Node) {
		if n.Outcome == outcome && !n.Queued {
			n.Queued, n.Trail = true, trail
		}
	})
	return err
}

func (c *commit) finish(r *store.Result) error {
	old, err := c.Load(r.Task.ID)
	if err != nil {
		return err
	}
	n := old
	n.Queued = n.Sitemap && !r.Task.Sitemap // it has yet to be read as one
	if r.Keep {
		if n.Outcome != "" {
			n.Failure = r.Failure
		}
		return c.Save(old, &n)
	}
	skipped := r.Page.Outcome == store.Skipped
	n.Outcome, n.Version, n.Inspected, n.Failure = r.Page.Outcome, r.Version, r.Page.Inspected, store.Failure{}
	n.Unlisted, n.Excluded = r.Unlisted, false
	if !n.Queued {
		n.Detail, n.Queued = r.Detail, skipped && n.Depth < r.Task.Depth
	}
	if !skipped {
		n.Trail = ""
	}
	c.finished = append(c.finished, finished{n, r})
	if err := c.Save(old, &n); err != nil || n.Outcome != store.Redirect || r.NoFollow || len(r.Page.Links) == 0 {
		return err
	}
	return c.requeue(r.Page.Links[0], store.Redirect, r.LinkTrail)
}

func (c *commit) saveRecords() error {
	for i := range c.finished {
		n, r := &c.finished[i].node, c.finished[i].result
		c.links = c.links[:0]
		for link, url := range r.Page.Links {
			depth := store.NoDepth
			if !r.NoFollow {
				depth = store.LinkDepth(n.Depth, n.Outcome, r.CheckOnly.Has(link))
			}
			id, known, ok := c.Peek(url)
			if !ok || improves(depth, known) {
				var err error
				if id, err = c.offer(url, depth, r.LinkTrail); err != nil {
					return err
				}
			}
			c.links = append(c.links, id)
		}
		if err := c.SaveRecord(n, r, c.links); err != nil {
			return err
		}
	}
	return nil
}

// offer offers a depth to a link, which is queued if that is its first and it is
// admitted. It returns the link's ID.
func (c *commit) offer(url string, depth int, trail string) (int64, error) {
	return c.update(url, true, func(n *Node) {
		if n.Depth == store.NoDepth && depth != store.NoDepth {
			n.Queued = c.admit(url)
		}
		c.lower(n, depth, trail)
	})
}

func improves(offer, depth int) bool {
	return offer != store.NoDepth && (depth == store.NoDepth || offer < depth)
}

// lower gives n the depth, if that is an improvement.
func (c *commit) lower(n *Node, depth int, trail string) {
	switch {
	case !improves(depth, n.Depth):
		return
	case n.Depth == store.NoDepth:
		n.Trail = trail
	case n.Outcome == store.Skipped:
		n.Queued = true
	case n.Outcome != "":
		c.lowered = append(c.lowered, n.ID)
	}
	n.Depth = depth
}

// spreadDepths has each lowered record make its offers again.
func (c *commit) spreadDepths() error {
	for ; len(c.lowered) > 0; c.lowered = c.lowered[1:] {
		from, err := c.Load(c.lowered[0])
		if err != nil {
			return err
		}
		links, checkOnly, err := c.FollowedLinks(from.ID)
		if err != nil {
			return err
		}
		for link, id := range links {
			old, err := c.Load(id)
			if err != nil {
				return err
			}
			if n, depth := old, store.LinkDepth(from.Depth, from.Outcome, checkOnly.Has(link)); n.Depth > depth {
				c.lower(&n, depth, "")
				if err := c.Save(old, &n); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
