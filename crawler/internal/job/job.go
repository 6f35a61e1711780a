// Package job defines the unit of a crawl's work.
package job

import (
	"strings"

	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

// A Job is a store's task, with what this run wants of it. It does not change
// once it is made.
type Job struct {
	Task   store.Task
	Trail  trap.Trail // the task's, parsed
	Kind   scope.Kind
	Detail store.Detail // of the record that is wanted

	Local  bool // it is read from a folder, which has no robots.txt and no traps
	Reread bool // its record will not do, even if the content is the same
}

// IsSeed reports whether the job is for a seed, or a page that one redirects to.
func (j *Job) IsSeed() bool { return j.Kind == scope.Page && j.Task.Depth == 0 }

// IsAuxiliary reports whether the job is only a means of finding pages, such as a
// sitemap or a folder's listing. Users see its record only if something is wrong.
func (j *Job) IsAuxiliary() bool {
	return j.Kind == scope.Sitemap || j.Kind == scope.Robots || j.Local && strings.HasSuffix(j.Task.URL, "/")
}

// IsNew reports whether no run has requested the URL. Limits are charged only then.
func (j *Job) IsNew() bool { return !j.Task.Outcome.Requested() }

// CountsAsPage reports whether the job counts against the limit on pages.
func (j *Job) CountsAsPage() bool { return j.IsNew() && !j.IsAuxiliary() }

// Revalidates reports whether the URL's record will do if its content is the same.
func (j *Job) Revalidates() bool { return !j.Reread && j.Task.Detail >= j.Detail }

// TrapBudget returns the budget that the job is charged to, if any.
func (j *Job) TrapBudget() trap.Budget {
	switch {
	case !j.IsNew() || j.Local:
	case j.Kind == scope.Page:
		return trap.BudgetFor(j.Task.URL, j.Trail)
	case j.Kind == scope.Sitemap:
		return trap.Sitemaps
	}
	return ""
}
