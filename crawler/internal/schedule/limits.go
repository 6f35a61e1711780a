package schedule

import (
	"fmt"

	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

const (
	maxURLLength = 8 << 10 // about what servers accept

	// No more sitemaps are read once they have listed so many times the limit on
	// pages, which allows for lists that overlap.
	listedMargin = 4
)

// Limits keep a crawl finite.
type Limits struct {
	Pages, Depth, Trap int
}

// SetLimits replaces the limits, for the jobs that have not started.
func (s *Schedule) SetLimits(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota.Limits = limits
	s.stale.Store(true)
}

// A quota is what a run has used of its limits. Its schedule's lock guards it.
type quota struct {
	Limits
	requested int // pages that this run has been charged for
	left      int // of the limit on pages, for all workers
	allowed   int // of left, for this one
	listed    int // pages in the sitemaps that this run has read

	exhausted Exhausted
}

func newQuota(limits Limits) quota { return quota{Limits: limits, exhausted: Exhausted{}} }

// forbids returns why p, a job of h, must be skipped, or "".
func (q *quota) forbids(h *host, p *pending) (cause string) {
	isSitemap := p.budget == trap.Sitemaps
	depth, _ := store.SplitDepth(p.job.Task.Depth)
	switch {
	case p.paid:
		return ""
	case len(p.job.Task.URL) > maxURLLength:
		return fmt.Sprintf("the URL is longer than %d bytes", maxURLLength)
	case !p.job.CountsAsPage() && !isSitemap:
		return ""
	case depth > q.Depth:
		return fmt.Sprint(reason.PastDepthLimit, q.Depth)
	case q.left <= 0, isSitemap && q.listed/listedMargin >= q.Pages:
		return reason.PastPageLimit + human.Count(q.Pages, "page")
	}
	if cause = h.spent.Forbids(p.budget, q.Trap); cause != "" {
		q.exhausted[HostBudget{h.name, p.budget}] = false
	}
	return cause
}

// pay charges for p, once. It fails if what is left is set aside for other workers.
func (s *Schedule) pay(h *host, p *pending) bool {
	switch q := &s.quota; {
	case p.paid:
		return true
	case !p.job.CountsAsPage():
	case q.allowed == 0:
		return false
	default:
		q.requested, q.left, q.allowed = q.requested+1, q.left-1, q.allowed-1
		h.charged++
		if q.allowed == 0 {
			s.stale.Store(true) // a claim may allow more
		}
	}
	if p.budget != "" {
		p.budget = h.spent.Charge(p.budget)
	}
	p.paid = true
	return true
}

// Charged returns the trap budget that the turn's job has been charged to, if any.
func (t *Turn) Charged() trap.Budget {
	if t.pending.paid {
		return t.pending.budget
	}
	return ""
}

// AddChain adds one to a count from [trap.ChainStart], on t's host.
func (s *Schedule) AddChain(t *Turn, chains trap.Budget) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := t.host
	h.spent.Charge(chains)
	budget := chains.Raises()
	key := HostBudget{h.name, budget}
	if _, was := s.quota.exhausted[key]; was {
		s.quota.exhausted[key] = h.spent.Forbids(budget, s.quota.Trap) == ""
	}
}

// A HostBudget is one trap budget of one host.
type HostBudget struct {
	Host   string
	Budget trap.Budget
}

// Exhausted has the budgets that have had URLs skipped. Those that have since been
// raised, and have room again, are true.
type Exhausted map[HostBudget]bool

// TakeExhausted returns the budgets that have had URLs skipped since the last call.
func (s *Schedule) TakeExhausted() Exhausted {
	s.mu.Lock()
	defer s.mu.Unlock()
	exhausted := s.quota.exhausted
	s.quota.exhausted = Exhausted{}
	return exhausted
}
