package postgres

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/lease"
)

// holdings is a worker's view of its leases. It does no I/O.
//
// A lease lasts as long as the worker's row. So a host that was leased in a term
// is the worker's in the database at least until that term ends.
type holdings struct {
	term atomic.Pointer[lease.Lease[int64]] // the latest, which may have ended; nil before the first

	mu    sync.Mutex
	hosts map[string]*holding // from lease to release
}

type holding struct {
	id      int64
	term    term
	leaving bool               // the worker is giving it up
	refused bool               // the database has said that the lease is over
	out     map[int64]struct{} // tasks handed out and not committed
}

// isActive reports whether a request may start.
func (h *holding) isActive() bool { return !h.leaving && h.term.Err() == nil }

func newHoldings() *holdings { return &holdings{hosts: make(map[string]*holding)} }

func (h *holdings) currentTerm() term { return h.term.Load() }

func (h *holdings) begin(next term) { h.term.Store(next) }

func (h *holdings) holds(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	host := h.hosts[name]
	return host != nil && host.isActive()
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
		if _, isBusy := slices.BinarySearch(busy, host.id); isBusy && host.isActive() {
			if share--; share < 0 {
				host.leaving = true
			}
		}
	}
}

// A request is a [store.Demand] in the database's terms.
type request struct {
	term     term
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
	r := request{term: h.currentTerm(), kept: make([]int64, 0, len(h.hosts))}
	for name, host := range h.hosts {
		if pause, ok := demand.Release[name]; ok {
			r.released, r.pauses = append(r.released, host.id), append(r.pauses, pause)
			delete(h.hosts, name)
			continue
		}
		r.kept = append(r.kept, host.id)
		if n := demand.More[name]; n > 0 && host.isActive() {
			r.more, r.wanted = append(r.more, host.id), append(r.wanted, n)
			r.out = slices.AppendSeq(r.out, maps.Keys(host.out))
		}
	}
	if r.term.Err() == nil {
		r.hosts = demand.Hosts
	}
	return r
}

// receive records the answer to r: new hosts by name, and tasks.
func (h *holdings) receive(r request, leased map[string]int64, tasks []store.Task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, id := range leased {
		h.hosts[name] = &holding{id: id, term: r.term, out: make(map[int64]struct{})}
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
		if host.isActive() && len(host.out) > 0 {
			return true
		}
	}
	return false
}
