package rwcore

import (
	"time"

	"github.com/braid/braid/internal/waitq"
)

// A goroutine that is handed the lock is scheduled behind the one that released it.
// If the releaser soon wants the lock again it has to park, as do the others, and
// each is later handed the lock in the same way. Such a convoy keeps itself going.
//
// It ends if the releaser yields, since the new holder then finishes before anybody
// queues. But a yield can cost the releaser a whole time slice, perhaps under a lock
// of its own. So only a lock that is handed off tens of thousands of times a second
// asks for one.
const (
	convoyInterval = 25 * time.Microsecond // between hand-offs, on average
	convoyLength   = 16                    // hand-offs beyond that rate
)

// A convoyDetector is a leaky bucket, which each hand-off fills and time drains.
type convoyDetector struct {
	level, updated time.Duration
}

// noteHandOff counts a hand-off, and reports whether it is part of a convoy.
func (d *convoyDetector) noteHandOff() bool {
	const threshold = convoyLength * convoyInterval
	now := waitq.Now()
	drained := max(d.level-max(now-d.updated, 0), 0)
	d.level, d.updated = min(drained+convoyInterval, 2*threshold), now
	return d.level > threshold
}
