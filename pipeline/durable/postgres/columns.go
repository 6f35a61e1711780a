package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/pipeline/durable/store"
)

// column returns one field of every row, or nil, which is NULL, for no rows.
func column[R, F any](rows []R, field func(R) F) []F {
	if len(rows) == 0 {
		return nil
	}
	fields := make([]F, len(rows))
	for i, row := range rows {
		fields[i] = field(row)
	}
	return fields
}

// optional is column for a field that is seldom used. It is nil if no row has it.
func optional[F any](jobs []store.Job, has func(store.Job) bool, field func(store.Job) F) []F {
	if !slices.ContainsFunc(jobs, has) {
		return nil
	}
	return column(jobs, field)
}

func jobColumns(jobs []store.Job) []any {
	return []any{
		column(jobs, func(j store.Job) []byte { return j.Value }),
		optional(jobs, func(j store.Job) bool { return j.ID != "" }, func(j store.Job) []byte { return bytesOrNull(j.ID) }),
		optional(jobs, func(j store.Job) bool { return j.Key != "" }, func(j store.Job) []byte { return bytesOrNull(j.Key) }),
		optional(jobs, func(j store.Job) bool { return !j.At.IsZero() }, func(j store.Job) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: j.At, Valid: !j.At.IsZero()}
		}),
	}
}

func doneColumns(done []store.Done) []any {
	var parents []int32
	var followUps []store.Job
	for i, d := range done {
		for _, job := range d.Then {
			parents, followUps = append(parents, int32(i+1)), append(followUps, job)
		}
	}
	return append([]any{
		column(done, func(d store.Done) int64 { return d.Token }),
		column(done, func(d store.Done) int64 { return d.Seq }),
		parents,
	}, jobColumns(followUps)...)
}

func returnColumns(returned []store.Return) []any {
	return []any{
		column(returned, func(r store.Return) int64 { return r.Token }),
		column(returned, func(r store.Return) int64 { return r.Seq }),
		column(returned, func(r store.Return) int32 { return int32(r.Failures) }),
		column(returned, func(r store.Return) int32 { return int32(r.Crashes) }),
		column(returned, func(r store.Return) int64 { return r.Delay.Microseconds() }),
		column(returned, func(r store.Return) []byte { return bytesOrNull(r.Cause) }),
	}
}

func bytesOrNull(s string) []byte {
	if s == "" {
		return nil
	}
	return []byte(s)
}

// bytesAsString scans a bytea, and takes NULL for empty.
type bytesAsString string

func (s *bytesAsString) ScanBytes(b []byte) error {
	*s = bytesAsString(b)
	return nil
}

// list returns all the rows. fields says where in a copy of row each column goes.
func list[T any](rows pgx.Rows, row T, fields func(*T) []any) (all []T, err error) {
	_, err = pgx.ForEachRow(rows, fields(&row), func() error {
		all = append(all, row)
		return nil
	})
	return all, err
}
