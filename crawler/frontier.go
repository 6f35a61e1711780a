package crawler

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/store"
)

// claimInterval is how long news in the store may go unread while there are
// jobs to hand out.
const claimInterval = 20 * time.Millisecond

// A frontier is the loop's [pipeline.Queue]. It moves jobs from the store to the
// schedule, and results back to the store.
type frontier struct {
	*run
	widened atomic.Bool // the scope has grown since the last review began

	// These belong to the goroutine of Take and Wait.
	claimed time.Time
	done    bool           // as of the last claim
	wait    schedule.Wait  // as of the last Take
	rounds  int            // in which skipped URLs were reconsidered
	reread  map[int64]bool // the tasks that indexReached has queued
}

// Take waits for a request to end if that is all that holds up every host. To
// report that there is nothing to give would hurry the next commit, and small
// commits are slow.
func (f *frontier) Take(ctx context.Context) (*schedule.Turn, bool, error) {
	for {
		now := time.Now()
		if !f.schedule.IsStale() || now.Sub(f.claimed) < claimInterval {
			var turn *schedule.Turn
			if turn, f.wait = f.schedule.Next(now); turn != nil {
				f.pollChanges()
				return turn, true, nil
			}
		}
		var err error
		switch {
		case f.schedule.IsStale() || f.wait.ForClaim:
			err = f.claim(ctx)
		case f.wait.ForRequest && !f.wait.ForCommit:
			err = f.sleep(ctx)
		default:
			return nil, false, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
}

// Wait ends the loop when the store is done, nothing is on its way to it, and
// nothing that was turned away deserves another look.
func (f *frontier) Wait(ctx context.Context) (bool, error) {
	switch {
	case !f.done || !f.schedule.AllRetired():
		return true, f.sleep(ctx)
	case f.schedule.IsStale():
		return true, nil
	case f.widened.Swap(false):
		// Links that were turned away before a seed came or moved may be in scope now.
		return true, f.review(ctx, false)
	}
	if queued, err := f.indexReached(ctx); queued || err != nil {
		return true, err
	}
	if f.rounds == maxTrapRounds {
		return false, nil
	}
	f.rounds++
	return f.reconsiderTraps(ctx)
}

// indexReached queues the pages that were read only for a check, and that an ordinary
// path has reached since. It reports whether there were any. Each gets one try in a run.
func (f *frontier) indexReached(ctx context.Context) (bool, error) {
	if f.config.NoIndex || !f.config.isChecking() && !f.metUnindexed {
		return false, nil
	}
	before := len(f.reread)
	err := f.session.Review(ctx, store.Complete, func(task store.Task) bool {
		due := task.Detail == store.Linked && !f.reread[task.ID] && f.detailFor(task, f.kindOf(task)) == store.Complete
		if due {
			f.reread[task.ID] = true
		}
		return due
	})
	if len(f.reread) == before {
		return false, err
	}
	f.schedule.MarkStale()
	return true, err
}

// sleep waits until Take may have a new answer.
func (f *frontier) sleep(ctx context.Context) error {
	var alarm <-chan time.Time
	if !f.wait.Until.IsZero() {
		alarm = time.After(time.Until(f.wait.Until))
	}
	select {
	case <-f.schedule.Wake():
	case <-alarm:
	case <-f.session.Changed():
		f.schedule.MarkStale()
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (f *frontier) pollChanges() {
	select {
	case <-f.session.Changed():
		f.schedule.MarkStale()
	default:
	}
}

// claim trades with the store: hosts that are done with, for new hosts and jobs.
func (f *frontier) claim(ctx context.Context) error {
	demand := f.schedule.Demand(time.Now(), f.session.Holds)
	supply, err := f.session.Claim(ctx, demand)
	if err != nil {
		return err
	}
	if err := f.updateScope(ctx, supply); err != nil {
		return err
	}
	jobs := make([]job.Job, len(supply.Tasks))
	for i, task := range supply.Tasks {
		jobs[i] = f.newJob(task)
		f.noteUnindexed(task)
	}
	f.claimed, f.done = time.Now(), supply.Done
	f.schedule.Accept(f.claimed, demand, supply, jobs)
	f.progress.setCounts(supply.Counts)
	return nil
}

// updateScope takes in what this worker or another has added to the seeds and
// changed in the rules and limits. What this run was given still comes first.
func (f *frontier) updateScope(ctx context.Context, supply store.Supply) error {
	f.addSeeds(supply.Seeds)
	stored, err := decodeSettings(supply.Settings)
	if err != nil {
		return err
	}
	f.scope.SetDirectories(stored.Directories)
	for _, host := range supply.Hosts {
		if err := disambiguate(ctx, f.store, f.scope, host.Name); err != nil {
			return err
		}
	}
	if len(supply.Settings) == 0 {
		return nil
	}
	config, _, err := stored.fill(f.given)
	if err != nil {
		return err
	}
	rules, err := config.rules()
	if err != nil {
		return err
	}
	f.scope.SetRules(rules)
	f.schedule.SetLimits(config.limits())
	return nil
}

func (f *frontier) addSeeds(seeds []store.Seed) {
	for _, seed := range seeds {
		if f.addSeed(seed) {
			f.widened.Store(true)
		}
	}
}

// Commit stores results, and frees what they held.
func (f *frontier) Commit(ctx context.Context, results []*result) error {
	batch := store.Batch{Results: make([]store.Result, 0, len(results)), Pauses: map[string]time.Duration{}, Admit: f.scope.Admits}
	commits := make([]schedule.Commit, len(results))
	sources := make([]int, 0, len(results)) // of the batch's results
	for i, r := range results {
		commits[i].Turn = r.turn
		batch.Sitemaps = append(batch.Sitemaps, r.sitemaps...)
		if pause := time.Until(r.resume); pause > batch.Pauses[r.turn.Host()] {
			batch.Pauses[r.turn.Host()] = pause
		}
		if r.entry != nil {
			f.add(&batch, r)
			commits[i].Stored, commits[i].Listed, sources = true, r.entry.Listed, append(sources, i)
		}
	}
	refused, err := f.session.Commit(ctx, batch)
	if err != nil {
		return err
	}
	for _, i := range refused {
		commits[sources[i]].Stored = false
	}
	for i, r := range results {
		r.memory.Close()
		f.progress.count(r, commits[i].Stored)
		if f.config.OnCommit != nil && commits[i].Stored && r.isNews() {
			f.config.OnCommit(r.entry.Page)
		}
	}
	f.schedule.Retire(commits)
	return nil
}

// add puts r's entry in the batch. What it means for the scope and the schedule
// takes effect at once, since its links may be claimed before the commit returns.
func (f *frontier) add(batch *store.Batch, r *result) {
	e, stored := r.entry, r.entry.Result
	stored.Budget = string(r.turn.Charged())
	if e.Chains != "" {
		stored.Budget = string(e.Chains)
		f.schedule.AddChain(r.turn, e.Chains)
	}
	if dir := f.scope.Dir(e.Task.URL); e.Denied != "" && e.Keep && dir != "" {
		f.schedule.CloseDir(dir, "the seed asked for credentials ("+e.Denied+")")
	}
	f.addSeeds(e.Seeds)
	batch.Seeds = append(batch.Seeds, e.Seeds...)
	batch.Sitemaps = append(batch.Sitemaps, e.Sitemaps...)
	batch.Results = append(batch.Results, stored)
}
