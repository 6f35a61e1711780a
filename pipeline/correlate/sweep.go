package correlate

import "time"

// A sweep bounds how late a backlog can make the deadlines of one kind.
//
// A timer is overdue at twice its length after its event was handed over. One
// sweep finds it so and the next gives it up, and sweeps are a quarter of the
// length apart, so that is by two and a half lengths. The time between the two
// lets a stage that was held up for longer work off its backlog first.
type sweep struct {
	timers  *timers
	last    instant
	overdue instant // the last sweep found the timers that began by then overdue
	latest  instant // when a timer that starts now counts as begun; never goes back
}

func newSweep(t *timers, start instant) sweep {
	return sweep{timers: t, last: start, overdue: start - 1, latest: start}
}

// take prepares the timers for an event that was handed over at an instant.
func (s *sweep) take(at instant, now clockTime) {
	s.latest = max(s.latest, at, instant(now))
	s.timers.lag = s.latest - instant(now)
}

// next returns when the sweep is due, and false if no timer is running.
func (s *sweep) next() (instant, bool) {
	t := s.timers
	timer := t.first()
	if timer == none {
		return 0, false
	}
	return max(t.began(timer)+2*t.length, s.last+t.length/4), true
}

// sweep runs s if it is due.
func (h *arrivalTime[K, O]) sweep(s *sweep, now instant) {
	if due, ok := s.next(); !ok || now < due {
		return
	}
	t, spared := s.timers, h.timersAwaitingQueue(s.timers)
	var overdue []int // giving one up may stop others, so the list cannot be walked meanwhile
	for timer := range t.running.all() {
		if t.began(timer) > s.overdue {
			break
		}
		if !spared[timer] {
			overdue = append(overdue, timer)
		}
	}
	for _, timer := range overdue {
		if t.isRunning(timer) && h.err == nil {
			h.expire(timer, h.table.firstLimit(timer))
		}
	}
	s.last, s.overdue = time.Since(origin), now-2*t.length
	s.latest = max(s.latest, s.overdue+1) // a timer that starts later has yet to be found overdue
}

// timersAwaitingQueue returns the timers whose fate depends on an event in the queue:
// one of their key that came in time, or else one that would be their next step.
func (h *arrivalTime[K, O]) timersAwaitingQueue(t *timers) map[int]bool {
	awaiting := map[int]bool{}
	for a := range h.queue.Waiting() {
		row := h.table.find(a.hashed)
		if row == none {
			continue
		}
		for branch := range h.config.Filter.roots {
			if timer := h.table.timer(row, branch); a.at < t.began(timer)+t.length {
				awaiting[timer] = true
			}
		}
		h.selectRow(row, a.key)
		for i := range a.input.mentions {
			if at := &a.input.mentions[i]; h.machine.slots[at.slot].serial == 0 && h.machine.accepts(at) {
				awaiting[h.table.timer(row, at.branch)] = true
			}
		}
	}
	return awaiting
}
