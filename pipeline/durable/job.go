package durable

import (
	"errors"
	"fmt"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

// Limits, in bytes.
const (
	MaxValueSize = 1 << 20 // of a value, as JSON
	MaxNameSize  = 1 << 10 // of an ID, a key or a queue's name

	maxAddSize = 256 << 20 // of what is added at once; a message to PostgreSQL may have 1 GiB
)

// ErrTooLarge is wrapped by the error for a value, ID, key or name past its
// limit, and for more than 256 MiB of jobs in one call or after one task.
var ErrTooLarge = errors.New("too large")

var errTooMany = fmt.Errorf("the jobs are %w to add at once: the limit is %d MiB", ErrTooLarge, maxAddSize>>20)

// A Job is work to be done.
type Job[T any] struct {
	Value T         // stored as JSON
	ID    string    // if set, a job whose ID is queued or running is not added again
	Key   string    // keys take turns, and [PerKey] limits the running jobs of each
	At    time.Time // not before, by the database's clock
}

// encode returns jobs as a store takes them, or an error that names the first
// that it cannot.
func encode[T any](jobs []Job[T]) ([]store.Job, error) {
	encoded, total := make([]store.Job, len(jobs)), 0
	exact := checkType[T]().exact
	for i := range jobs {
		job := &jobs[i]
		value, err := marshal(&job.Value, exact)
		if err == nil {
			err = errors.Join(checkSize("value", len(value), MaxValueSize), checkSize("ID", len(job.ID), MaxNameSize), checkSize("key", len(job.Key), MaxNameSize))
		}
		if err != nil {
			return nil, fmt.Errorf("job %d of %d: %w", i+1, len(jobs), err)
		}
		encoded[i] = store.Job{Value: value, ID: job.ID, Key: job.Key, At: storableTime(job.At)}
		if total += store.Size(encoded[i : i+1]); total > maxAddSize {
			return nil, errTooMany
		}
	}
	return encoded, nil
}

func checkSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("the %s is %w: it has %d bytes, and the limit is %d", what, ErrTooLarge, size, limit)
	}
	return nil
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// storableTime rounds a time up to a microsecond, within the range of every database.
func storableTime(at time.Time) time.Time {
	switch {
	case at.Unix() <= 0:
		return time.Time{}
	case at.Unix() >= endOfTime.Unix():
		return endOfTime
	}
	return time.UnixMicro(at.Add(time.Microsecond - 1).UnixMicro())
}
