package storetest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

// Memory is a [store.Store] in memory, written to be plainly right and not to be
// fast. It is the model that real stores are compared with, and it works under
// testing/synctest. The zero value is empty.
type Memory struct {
	mu     sync.Mutex
	queues map[string]*memoryQueue
}

// Queue implements [store.Store].
func (m *Memory) Queue(_ context.Context, name string) (store.Queue, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.queues == nil {
		m.queues = map[string]*memoryQueue{}
	}
	if m.queues[name] == nil {
		m.queues[name] = &memoryQueue{expires: map[int64]time.Time{}, watchers: map[*func(int64)]bool{}}
	}
	return m.queues[name], nil
}

type memoryQueue struct {
	mu       sync.Mutex
	seq      int64
	rows     []*row // by Seq
	dead     []store.Dead
	expires  map[int64]time.Time
	watchers map[*func(int64)]bool
}

type row struct {
	store.Running           // Token is zero unless it is running
	due           time.Time // zero unless it is delayed
}

func (r *row) isReady() bool { return r.Token == 0 && r.due.IsZero() }

func (q *memoryQueue) where(matches func(*row) bool) []*row {
	return slices.DeleteFunc(slices.Clone(q.rows), func(r *row) bool { return !matches(r) })
}

func (q *memoryQueue) nextSeq() int64 {
	q.seq++
	return q.seq
}

func (q *memoryQueue) wake(from int64) {
	for wake := range q.watchers {
		(*wake)(from)
	}
}

func (q *memoryQueue) Add(_ context.Context, jobs []store.Job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(jobs...)
	return nil
}

func (q *memoryQueue) add(jobs ...store.Job) {
	q.wake(q.seq + 1)
	for _, job := range jobs {
		if q.hasID(job.ID) {
			continue
		}
		r := &row{Running: store.Running{Ref: store.Ref{Seq: q.nextSeq()}, ID: job.ID, Key: job.Key, Value: job.Value}}
		if job.At.After(time.Now()) {
			r.due = job.At
		}
		q.rows = append(q.rows, r)
	}
}

func (q *memoryQueue) hasID(id string) bool {
	return id != "" && slices.ContainsFunc(q.rows, func(r *row) bool { return r.ID == id })
}

func (q *memoryQueue) Promote(_ context.Context, limit int) (moved int, next time.Duration, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delayed := q.where(func(r *row) bool { return !r.due.IsZero() })
	slices.SortStableFunc(delayed, func(a, b *row) int { return a.due.Compare(b.due) })
	for ; moved < min(limit, len(delayed)) && time.Until(delayed[moved].due) <= 0; moved++ {
		delayed[moved].due, delayed[moved].Seq = time.Time{}, q.nextSeq()
		q.wake(q.seq)
	}
	slices.SortFunc(q.rows, func(a, b *row) int { return cmp.Compare(a.Seq, b.Seq) })
	if moved == len(delayed) {
		return moved, store.Never, nil
	}
	return moved, max(0, time.Until(delayed[moved].due)), nil
}

func (q *memoryQueue) keysAfter(after string, from int64) []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := map[string]bool{}
	for _, r := range q.where(func(r *row) bool { return r.isReady() && r.Key > after && r.Seq >= from }) {
		keys[r.Key] = true
	}
	return slices.Sorted(maps.Keys(keys))
}

func (q *memoryQueue) Keys(_ context.Context, after string, limit int, from int64) ([]string, error) {
	return firstOf(q.keysAfter(after, from), limit), nil
}

func firstOf[T any](all []T, n int) []T { return all[:min(max(n, 0), len(all))] }

func (q *memoryQueue) LastKey(context.Context) (string, error) {
	return slices.Max(append(q.keysAfter("", 0), "")), nil
}

func (q *memoryQueue) Claim(_ context.Context, c store.Claim) (jobs []store.Running, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var candidates []*row
	if len(c.Keys) == 0 {
		candidates = q.where(func(r *row) bool { return r.isReady() && r.Key == "" && r.Seq >= c.From })
	}
	for _, key := range c.Keys {
		running := len(q.where(func(r *row) bool { return r.Token != 0 && r.Key == key }))
		ready := q.where(func(r *row) bool { return r.isReady() && r.Key == key && r.Seq >= c.From })
		candidates = append(candidates, firstOf(ready, min(c.Each, c.PerKey-running))...)
	}
	bytes := 0
	for _, r := range firstOf(candidates, c.Limit) {
		if bytes < c.Bytes {
			r.Token, r.Worker = c.Token, c.Worker
			jobs, bytes = append(jobs, r.Running), bytes+len(r.Value)
		}
	}
	slices.SortFunc(jobs, func(a, b store.Running) int { return cmp.Compare(a.Seq, b.Seq) })
	return jobs, nil
}

func (q *memoryQueue) Settle(_ context.Context, done []store.Done, returned []store.Return) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	find := func(ref store.Ref) int { return slices.IndexFunc(q.rows, func(r *row) bool { return r.Ref == ref }) }
	var followUps []store.Job
	for _, d := range done {
		if i := find(d.Ref); i >= 0 {
			q.rows, followUps = slices.Delete(q.rows, i, i+1), append(followUps, d.Then...)
		}
	}
	q.add(followUps...)
	for _, back := range returned {
		i := find(back.Ref)
		if i < 0 {
			continue
		}
		r := q.rows[i]
		r.Token, r.Worker, r.Alone, r.Tries = 0, 0, false, back.Tries
		q.wake(r.Seq)
		if back.Cause != "" {
			q.dead = append(q.dead, store.Dead{Seq: q.nextSeq(), Value: r.Value, ID: r.ID, Key: r.Key, Cause: back.Cause, Died: time.Now()})
			q.rows = slices.Delete(q.rows, i, i+1)
		} else if back.Delay > 0 {
			r.due = time.Now().Add(back.Delay)
		}
	}
	return nil
}

func (q *memoryQueue) Renew(_ context.Context, worker int64, ttl time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expires[worker] = time.Now().Add(ttl)
	return nil
}

func (q *memoryQueue) MarkAlone(_ context.Context, job store.Ref, alone bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range q.where(func(r *row) bool { return r.Ref == job }) {
		r.Alone = alone
	}
	return nil
}

func (q *memoryQueue) Orphans(context.Context) (orphans []store.Running, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range q.where(func(r *row) bool { return r.Token != 0 && !q.expires[r.Worker].After(time.Now()) }) {
		orphans = append(orphans, store.Running{Ref: r.Ref, Tries: r.Tries, Worker: r.Worker, Alone: r.Alone})
	}
	return orphans, nil
}

func (q *memoryQueue) Watch(wake func(int64)) (stop func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.watchers[&wake] = true
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.watchers, &wake)
	}
}

func (q *memoryQueue) IsEmpty(ctx context.Context) (bool, error) {
	n, err := q.Counts(ctx)
	return n.Queued+n.Running == 0, err
}

func (q *memoryQueue) Counts(context.Context) (store.Counts, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	running := len(q.where(func(r *row) bool { return r.Token != 0 }))
	return store.Counts{Queued: int64(len(q.rows) - running), Running: int64(running), Dead: int64(len(q.dead))}, nil
}

func (q *memoryQueue) Dead(_ context.Context, after int64, limit int) (jobs []store.Dead, last int64, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, d := range q.dead {
		if d.Seq > after {
			jobs, last = append(jobs, d), d.Seq
		}
	}
	return firstOf(jobs, limit), last, nil
}

func (q *memoryQueue) RemoveDead(_ context.Context, seqs []int64, requeue bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dead = slices.DeleteFunc(q.dead, func(d store.Dead) bool {
		chosen := slices.Contains(seqs, d.Seq)
		if chosen && requeue {
			if q.hasID(d.ID) {
				return false
			}
			q.add(store.Job{Value: d.Value, ID: d.ID, Key: d.Key})
		}
		return chosen
	})
	return nil
}
