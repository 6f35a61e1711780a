// Package durable keeps jobs in a database, and gives them to pipelines in any
// number of processes.
//
//	st, err := sqlite.Open(ctx, db) // or postgres.Open(ctx, pool)
//	mail, err := durable.Open[Letter](ctx, st, "mail")
//	err = mail.Add(ctx, durable.Job[Letter]{Value: letter})
//	err = mail.Stream().Each(ctx, send, pipeline.Workers(8))
//
// A job that was added goes through the sink at least once. It is done when its
// [Task] is finished, in the sense of [pipeline.Track], without a call of
// [Task.Fail]. For effects in the queue's own database that happen exactly once,
// each store has a function DoneTx.
//
// Each run of a queue's stream is a worker. It holds its jobs under one lease,
// which renews itself. If the worker dies, they pass to another once the [TTL] is
// over. A job that was caught in two crashes, or failed runs, is from then on run
// alone. A crash buries a job only if no other, of any queue, could have caused it.
package durable

// A job's route through this package:
//
//	Add      queue.go → job.go (limits) → adder.go (shared commits) → the store
//	claim    claimer.go (which jobs, how many) → batch.go → supply.go → consumer.go (Take)
//	run      task.go (Then, Fail, DoneTx)
//	settle   consumer.go (Settle) → verdict.go (retry or bury) → supply.go → the store
//
// Meanwhile worker.go keeps the lease, and isolation.go finds out which job crashes.
