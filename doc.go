// Package braid is the front page of Braid, a CSP-style concurrency toolkit. It
// has no code of its own.
//
// The in-process primitives are rendezvous, rwlock, sync/semaphore, sync/borrow,
// sync/slot and sync/initiate. Package pipeline builds typed pipelines, circular
// ones included, and pipeline/correlate finds patterns in their events.
// sync/stabilize holds self-stabilizing algorithms, and sync/treesem and
// sync/pgsem are semaphores across processes. Package crawler is a web indexer
// built from these parts.
package braid
