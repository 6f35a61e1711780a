package postgres

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/crawler/store"
)

// holdings is a worker's view of its leases. It does no I/O.
//
// A term is a stretch of time in which the worker never missed its deadline,
// which comes before its expiry in the database. So a host that was leased in
// the current term is still the worker's there.
type holdings struct {
	mu       sync.Mutex
	hosts    map[string]*holding // from lease to release
	term     context.Context
	endTerm  context.CancelFunc
	deadline time.Time // zero between terms
}

type holding struct {
	id      int64
	leaving bool               // no request may start
	refused bool               // the database has said that the lease is over
	out     map[int64]struct{} // tasks handed out and not committed
}

func newHoldings() *holdings {
	h := &holdings{hosts: make(map[string]*holding)}
	h.term, h.endTerm = context.WithCancel(context.Background())
	return h
}

func (h *holdings) currentTerm() context.Context {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkDeadline()
	return h.term
}

func (h *holdings) holds(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkDeadline()
	host := h.hosts[name]
	return host != nil && !host.leaving
}

// extend moves the deadline, unless it has passed already.
func (h *holdings) extend(deadline time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkDeadline()
	h.deadline = deadline
}

// lapse ends the term now.
func (h *holdings) lapse() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.nextTerm()
}

func (h *holdings) checkDeadline() {
	if !h.deadline.IsZero() && !time.Now().Before(h.deadline) {
		h.nextTerm()
	}
}

func (h *holdings) nextTerm() {
	for _, host := range h.hosts {
		host.leaving = true
	}
	h.endTerm()
	h.term, h.endTerm = context.WithCancel(context.Background())
	h.deadline = time.Time{}
}

// shed lets go of all but share of the busy hosts.
func (h *holdings) shed(busy []int64, share int) {
	if len(busy) <= share {
		return
	}
	slices.Sort(busy)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, host := range h.hosts {
		if _, isBusy := slices.BinarySearch(busy, host.id); isBusy && !host.leaving {
			if share--; share < 0 {
				host.leaving = true
			}
		}
	}
}

// A request is a [store.Demand] in the database's terms.
type request struct {
	term     context.Context
	kept     []int64 // every host that the worker still has
	released []int64
	pauses   []time.Duration // for each of released
	hosts    int             // to lease anew
	more     []int64         // hosts, with the number of tasks wanted of each
	wanted   []int
	out      []int64 // the tasks of those that must not come again
}

// prepare forgets the hosts that demand releases, and translates it.
func (h *holdings) prepare(demand store.Demand) request {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checkDeadline()
	r := request{term: h.term, kept: make([]int64, 0, len(h.hosts))}
	for name, host := range h.hosts {
		if pause, ok := demand.Release[name]; ok {
			r.released, r.pauses = append(r.released, host.id), append(r.pauses, pause)
			delete(h.hosts, name)
			continue
		}
		r.kept = append(r.kept, host.id)
		if n := demand.More[name]; n > 0 && !host.leaving {
			r.more, r.wanted = append(r.more, host.id), append(r.wanted, n)
			r.out = slices.AppendSeq(r.out, maps.Keys(host.out))
		}
	}
	if !h.deadline.IsZero() {
		r.hosts = demand.Hosts
	}
	return r
}

// receive records the answer to r: new hosts by name, and tasks.
func (h *holdings) receive(r request, leased map[string]int64, tasks []store.Task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, id := range leased {
		h.hosts[name] = &holding{id: id, leaving: r.term != h.term, out: make(map[int64]struct{})}
	}
	for _, task := range tasks {
		h.hosts[store.HostOf(task.URL)].out[task.ID] = struct{}{}
	}
}

// writable returns the ID of a host, if the database may accept its results.
func (h *holdings) writable(name string) (id int64, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	host := h.hosts[name]
	if host == nil || host.refused {
		return 0, false
	}
	return host.id, true
}

// refuse records that the database no longer has these hosts as the worker's.
func (h *holdings) refuse(ids []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, host := range h.hosts {
		if slices.Contains(ids, host.id) {
			host.leaving, host.refused = true, true
		}
	}
}

// finish lets the tasks of committed results be handed out again.
func (h *holdings) finish(results []store.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range results {
		task := &results[i].Task
		if host := h.hosts[store.HostOf(task.URL)]; host != nil {
			delete(host.out, task.ID)
		}
	}
}

// hasWork reports whether any task that was handed out may yet be started.
func (h *holdings) hasWork() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, host := range h.hosts {
		if !host.leaving && len(host.out) > 0 {
			return true
		}
	}
	return false
}
