package pipeline

// An Option adjusts a stage. One that makes no sense for the operator it is
// given to panics there.
type Option func(*config)

type config struct {
	workers   int // 0 for a sequential stage
	capacity  int
	unordered bool
	maxQueue  int

	// maxJobs limits the unfinished jobs that are not paused, where the input allows
	// few items to wait. Zero leaves only the limit of capacity.
	maxJobs int
}

// Workers gives a stage up to n goroutines of its own, which call its function
// concurrently. Results keep the order of the input unless [Unordered] is given.
// Workers take the items in order, except those that wait for a key of [MapByKey].
func Workers(n int) Option {
	check(n > 0, "Workers", "need at least one worker")
	return func(c *config) { c.workers = n }
}

// Unordered lets each result of a stage with [Workers] leave as soon as it is
// ready, so that a slow item holds up no other. Without Workers it has no effect.
func Unordered() Option {
	return func(c *config) { c.unordered = true }
}

// Capacity limits how many items a stage with [Workers] holds, be they queued,
// running or finished. As many again may be on their way into the next stage.
// The default is 128, or twice the workers if that is more. With a capacity
// equal to its workers, a stage takes an item only when it can start on it.
//
// A capacity under 128 also bounds the later queues, up to the next Capacity,
// [Buffer] or [FlatMap], so one option covers a pipeline of large items.
//
// For [Through] it is the buffer size of each channel.
func Capacity(n int) Option {
	check(n > 0, "Capacity", "need room for at least one item")
	return func(c *config) { c.capacity = n }
}

// MaxQueue fails a [Loop] or [Walk] with [ErrQueueFull] when more than n
// follow-ups are waiting. By default the queue grows as needed: making it wait
// for room instead could deadlock.
func MaxQueue(n int) Option {
	check(n > 0, "MaxQueue", "need room for at least one item")
	return func(c *config) { c.maxQueue = n }
}

func gather(op string, opts []Option) config {
	if len(opts) == 0 {
		return config{} // c below is on the heap
	}
	var c config
	for _, opt := range opts {
		check(opt != nil, op, "nil Option")
		opt(&c)
	}
	return c
}

// stageOptions is gather for any operator but a loop.
func stageOptions(op string, opts []Option) config {
	c := gather(op, opts)
	check(c.maxQueue == 0, op, "MaxQueue applies only to loops")
	return c
}

// configure applies the options of a stage that calls a function for each item.
func configure(n *node, opts []Option) config {
	c := stageOptions(n.kind, opts)
	if c.workers == 0 {
		check(c.capacity == 0, n.kind, "Capacity needs Workers")
		return c
	}
	switch waiting := n.inputs[0].queueSize() - 1; {
	case c.capacity > 0:
		n.readAhead.asked = c.capacity
	case n.readAhead.leased:
		c.capacity = c.workers
	default:
		c.capacity = max(defaultCapacity, 2*c.workers, c.workers) // the last in case doubling overflows
		if waiting < defaultCapacity-1 {
			// The capacity stays, so that a slow item leaves no ordered worker idle.
			c.maxJobs = max(c.workers+waiting, c.workers)
		}
	}
	check(c.capacity >= c.workers, n.kind, "Capacity is less than Workers")
	n.workers, n.queued = c.workers, true
	return c
}
