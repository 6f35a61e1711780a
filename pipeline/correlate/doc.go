// Package correlate finds patterns in events from several sources.
//
// A correlator, after Georg Jung, is a [Filter], which detects a pattern such as
// "order + payment", and a transformer, your function that reacts to it.
//
// A [Machine] is one correlator with
// no goroutine and no clock. [Stage] puts one for each key into a pipeline, and
// adds typed inputs, deadlines and a cap on keys. Its time is that at which events
// arrive, or with [Input.At] that of their stamps.
//
// # A repeat replaces
//
// Each mention of an input holds one event, and nothing queues: after a1 a2 b,
// the filter "a + b" has matched a2 with b, and a Stage has reported a1 as
// [Replaced]. Where every event must meet a partner, give each pair its own key or
// use [pipeline.Zip].
//
// # Filters
//
//	a + b    both, in either order
//	a ; b    a and then b; a finished step takes no more events
//	a | b    either; several alternatives may finish together
//	a || b   branches, which match and start again separately
//	l:a      a label, for the transformer to test, abort and revive
//
// Mixing +, ; and | needs parentheses, and || cannot stand inside them. An event
// that no part of the filter is waiting for is ignored. One event can fill
// several mentions, but never two steps of a sequence: "a + a" needs one event
// and "a ; a" two. A match empties its branch, so matches never overlap.
//
// An aborted part is emptied, and takes no events until it is revived. The
// operators + and ; skip it, it cannot win a |, and as a branch it never
// matches. An operator whose operands are all aborted counts as aborted.
//
// # Unknown names
//
// [Machine.Offer] ignores an input that the filter does not name. Every other
// use of an unknown input or label panics with the name.
package correlate

// The package has three layers, each of which knows only those above it:
//
//	filter    pattern.go, parse.go → filter.go (the compiled tree)
//	machine   state.go (progress through the tree) → machine.go, trigger.go
//	stage     input.go, tagged.go → arrivaltime.go or eventtime.go (the clock) → correlators.go
//	          → table.go (every key's state), with receipts.go for tracked events
