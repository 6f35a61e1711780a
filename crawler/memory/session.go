package memory

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/store"
)

// A session is the one crawl that a store has.
type session struct {
	*Store
	leases       map[*host]bool // nil once it is closed
	quota        graph.Quota
	seedsSeen    int
	settingsSeen []byte
}

func (s *session) Claim(ctx context.Context, demand store.Demand) (supply store.Supply, err error) {
	err = s.write(ctx, func() error {
		s.exchange(demand, &supply)
		supply.Seeds, s.seedsSeen = s.tables.seedsFrom(s.seedsSeen), len(s.tables.seeds)
		if !slices.Equal(s.settings, s.settingsSeen) {
			supply.Settings, s.settingsSeen = slices.Clone(s.settings), s.settings
		}
		supply.Counts = s.tables.copyCounts()
		s.quota.Fill(&supply, demand)
		s.refreshing = s.refreshing && !supply.Done
		return nil
	})
	return supply, err
}

// exchange takes hosts back, and adds hosts and tasks to supply.
func (s *session) exchange(demand store.Demand, supply *store.Supply) {
	q := &s.tables.queue
	handOut := func(h *host, most int) {
		for range most {
			n := h.take()
			if n == nil {
				return
			}
			supply.Tasks = append(supply.Tasks, n.Task)
		}
	}
	for name, pause := range demand.Release {
		if h := q.hosts[name]; s.leases[h] {
			delete(s.leases, h)
			h.pause(pause)
			q.release(h)
		}
	}
	for name, most := range demand.More {
		if h := q.hosts[name]; s.leases[h] {
			handOut(h, most)
		}
	}
	for range demand.Hosts {
		h := q.lease()
		if h == nil {
			return
		}
		s.leases[h] = true
		supply.Hosts = append(supply.Hosts, store.Host{Name: h.name, Pause: max(0, time.Until(h.resume)), Spent: maps.Clone(h.spent)})
		handOut(h, demand.PerHost)
	}
}

func (s *session) Holds(string) bool { return true }

func (s *session) Changed() <-chan struct{} { return nil }

// Commit cannot fail once it has begun, which is what makes it atomic.
func (s *session) Commit(ctx context.Context, batch store.Batch) ([]int, error) {
	return nil, s.write(ctx, func() error {
		if len(batch.Settings) > 0 {
			s.settings = slices.Clone(batch.Settings)
		}
		err := graph.Commit(s.tables, batch)
		for i := range batch.Results {
			n := s.tables.node(batch.Results[i].Task.ID)
			if delete(n.host.handedOut, n); n.Queued {
				s.tables.queue.add(n)
			}
		}
		for name, pause := range batch.Pauses {
			s.tables.queue.host(name).pause(pause)
		}
		return errors.Join(err, s.flushIndex(ctx))
	})
}

// changeAll edits every node.
func (s *session) changeAll(edit func(*graph.Node)) {
	for _, n := range s.tables.nodes {
		s.tables.change(n, edit)
	}
}

func (s *session) Review(ctx context.Context, below store.Detail, wanted func(store.Task) bool) error {
	return s.write(ctx, func() error {
		s.changeAll(func(n *graph.Node) { n.Queued = n.Queued || n.NeedsReview(below) && wanted(n.Task) })
		return nil
	})
}

func (s *session) Refresh(ctx context.Context) error {
	return s.write(ctx, func() error {
		if !s.refreshing {
			s.changeAll(func(n *graph.Node) { n.Queued = n.Queued || n.Outcome != "" && !n.Excluded })
		}
		s.refreshing = true
		return nil
	})
}

func (s *session) Exclude(ctx context.Context, excluded func(string, bool) bool) error {
	return s.write(ctx, func() error {
		t := s.tables
		for _, n := range t.nodes {
			if n.record == nil || n.Excluded == excluded(n.URL, n.Sitemap) {
				continue
			}
			t.change(n, func(n *graph.Node) { n.Excluded = !n.Excluded })
			if n.Excluded {
				t.pending.Put(n.ID, nil)
			} else if n.isSearchable() {
				if err := t.pending.PutStored(n.ID, new(t.page(n, store.Filter{With: store.Analyzed}))); err != nil {
					return err
				}
			}
		}
		return s.flushIndex(ctx)
	})
}

func (s *session) End(ctx context.Context, state store.RunState, cause string) error {
	return s.write(ctx, func() error {
		s.run.State, s.run.Cause, s.run.Ended = state, cause, now()
		return nil
	})
}

func (s *session) Close() error {
	return s.write(context.Background(), func() error {
		if s.leases == nil {
			return nil
		}
		for h := range s.leases {
			s.tables.queue.release(h)
		}
		if s.run.State == store.Running {
			s.run.State, s.run.Ended = store.Interrupted, now()
		}
		s.leases, s.joined = nil, false
		return nil
	})
}
