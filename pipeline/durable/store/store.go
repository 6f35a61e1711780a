// Package store is the contract between package durable and a database. Only
// those who write a store need it. Package storetest checks one.
//
// A store keeps rows and changes them atomically. What to claim, when to retry,
// whom to blame for a crash and when to give up are decided by package durable.
//
// A job is in one of four states:
//
//	delayed ──Promote──▶ ready ──Claim──▶ running ──Settle──▶ gone, ready, delayed or dead
//
// A store waits out an outage or a busy database by itself, so any error from a
// worker's call fails its run.
package store

import (
	"context"
	"errors"
	"math"
	"time"
)

// ErrClosed is returned by the calls of a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// Never is the wait that [Queue.Promote] reports when no job is delayed.
const Never time.Duration = math.MaxInt64

// A Store is a database that holds queues.
type Store interface {
	// Queue returns the queue of that name, which it creates if there is none.
	Queue(ctx context.Context, name string) (Queue, error)
}

// A Queue is safe for concurrent use, by any number of processes. Each call is
// atomic, and durable when it returns. All times are by the store's clock.
type Queue interface {
	// Add puts jobs at the end of the line, in order. It passes over one whose ID
	// belongs to a job that is delayed, ready or running.
	Add(ctx context.Context, jobs []Job) error

	// Promote moves up to limit delayed jobs that are due to the end of the line,
	// earliest first. It returns how many, and how long until the next is due.
	Promote(ctx context.Context, limit int) (moved int, next time.Duration, err error)

	// Keys returns the first keys after the given one, in byte order, that have a
	// ready job. Its cost does not depend on how many jobs they have. from is as
	// in [Claim].
	Keys(ctx context.Context, after string, limit int, from int64) ([]string, error)

	// LastKey returns the greatest key that has a ready job, or "".
	LastKey(ctx context.Context) (string, error)

	// Claim makes ready jobs running, and returns them in the order of their Seq.
	Claim(ctx context.Context, c Claim) ([]Running, error)

	// Settle ends the running of jobs: first the done ones are deleted, then their
	// follow-ups are added, and then the others are returned. It ignores a job that
	// is no longer running under that claim, and so may be repeated.
	Settle(ctx context.Context, done []Done, returned []Return) error

	// Renew makes a worker, known or new, live for ttl from now.
	Renew(ctx context.Context, worker int64, ttl time.Duration) error

	// MarkAlone sets or clears the Alone of a job, if it is still running under that
	// claim. Returning the job clears it too.
	MarkAlone(ctx context.Context, job Ref, alone bool) error

	// Orphans returns the running jobs of the workers that are not live, without
	// their IDs, keys and values. It returns all of one worker's or none.
	Orphans(ctx context.Context) ([]Running, error)

	// Watch calls wake, which does not block, soon after any process may have
	// added a job, made one ready or delayed, or ended one that has a key. from
	// is at most the Seq of any job that has become ready.
	Watch(wake func(from int64)) (stop func())

	// IsEmpty reports whether no job is delayed, ready or running.
	IsEmpty(ctx context.Context) (bool, error)

	// Counts counts the jobs at one moment.
	Counts(ctx context.Context) (Counts, error)

	// Dead returns the first dead jobs whose Seq is greater than after, in order,
	// and the greatest Seq of all such, or zero.
	Dead(ctx context.Context, after int64, limit int) (jobs []Dead, last int64, err error)

	// RemoveDead deletes dead jobs. With requeue it adds them anew, oldest first, and
	// leaves dead any that Add would pass over.
	RemoveDead(ctx context.Context, seqs []int64, requeue bool) error
}

// A Job is what is added. ID and Key are any bytes, and empty if there is none.
type Job struct {
	Value []byte
	ID    string
	Key   string
	At    time.Time // zero, or a whole number of microseconds
}

// Size is about how many bytes jobs take up in a database.
func Size(jobs []Job) (bytes int) {
	for _, job := range jobs {
		bytes += 32 + len(job.Value) + len(job.ID) + len(job.Key)
	}
	return bytes
}

// A Claim asks for the jobs that are first in line.
type Claim struct {
	Token  int64 // differs from that of every other claim
	Worker int64
	Limit  int // the most jobs in all
	Bytes  int // no further job is taken once the values add up to this

	// A store may pass over jobs whose Seq is less than From, if that saves it work.
	// If it does, each job that it adds must get a greater Seq than all before.
	From int64

	// Without Keys, the claim is for jobs that have no key. Keys are in order, and
	// each in turn gives up to Each jobs, but no more than leave it with PerKey running.
	Keys   []string
	Each   int
	PerKey int
}

// A Ref names one running of a job.
type Ref struct {
	Token int64 // of the claim
	Seq   int64 // the job's place in line
}

// Tries counts the runnings of a job that have gone wrong.
type Tries struct {
	Failures int // the job was reported as failed
	Crashes  int // its process died or its run failed
}

// Running is a job that a worker has claimed.
type Running struct {
	Ref
	Tries
	Worker int64
	Alone  bool // marked by [Queue.MarkAlone] as the only job running in its process
	ID     string
	Key    string
	Value  []byte
}

// Done is a job that is done, with its follow-ups.
type Done struct {
	Ref
	Then []Job
}

// A Return is a job that is not done. With a Cause it is dead, else with a Delay
// it is delayed, and else it is ready again at its old place in line.
type Return struct {
	Ref
	Tries
	Delay time.Duration
	Cause string // valid UTF-8 without NUL
}

// Dead is a job that will not be tried again.
type Dead struct {
	Seq   int64 // grows with each death, and is never used again
	Value []byte
	ID    string
	Key   string
	Cause string
	Died  time.Time
}

// Counts is how many jobs a queue has in each state.
type Counts struct {
	Queued  int64 // ready or delayed
	Running int64 // claimed by a worker, or by one whose death is not yet noticed
	Dead    int64
}
