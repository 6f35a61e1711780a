// Package pipeline builds typed, concurrent pipelines, circular ones included.
//
// A [Stream] describes work. A source such as [FromSlice] begins one, operators
// such as [Map] extend it, and nothing runs until a sink such as [Stream.Each]
// is called. Each call of a sink is a run, and starts afresh.
//
// # Concurrency
//
// Neighbouring sequential stages are plain calls on one goroutine. [Workers]
// gives a stage goroutines of its own. Wherever items pass between goroutines
// there is a bounded queue, so a slow stage slows those before it instead of
// letting items pile up, and no queue waits to fill. Only the queue of a [Loop]
// and the memory of [Walk] and [Distinct] grow with the input, and a [MergeSorted]
// of parts of one stream while one part is silent.
//
// An emit function belongs to the call that received it: use it on that
// goroutine, before returning. When it fails, return its error. A call that
// comes too late, or that could garble the results by overlapping another, makes
// the sink panic when it is noticed.
//
// # How a run ends
//
// A run is over when its sources are, or when [Until] has stopped them and the
// items already taken have been delivered.
//
// It is aborted by the first error, by the end of the sink's context, by a
// panic, or by a break out of [Stream.All]. An abort ends the context that the
// stages' functions were given, starts no further call, and drops the items on
// their way. The sink then returns a [*StageError] or the context's error, or
// panics with a [*PanicError].
//
// Either way the sink waits for every function to return, and leaves no
// goroutine behind.
//
// # What became of an item
//
// An item is finished when everything made from it has been through the sink,
// or was dropped on purpose. [Track] reports that for each item, [Checkpoint]
// turns it into offsets, and an [Inbox] into answers for waiting callers.
//
// # Mistakes
//
// An argument that makes no sense, such as a nil function or zero workers,
// panics where the stage is declared.
package pipeline
