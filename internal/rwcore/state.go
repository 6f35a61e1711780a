package rwcore

// The state of a lock is one word: three flags, a count of passes, and above those
// a count of readers.
//
// The two wait bits mirror the queues, and change only under the mutex. While
// one is set, a newcomer that the policy does not favour must spend a pass, which
// passes.go explains.
const (
	writing     = 1 << 0
	writersWait = 1 << 1
	readersWait = 1 << 2
	onePass     = 1 << 3
	oneReader   = 1 << 10 // leaves room for maxPasses

	passes = oneReader - onePass // the mask of the count
)

// A Mode is a side of the lock.
type Mode uint8

// The two sides.
const (
	Read Mode = iota
	Write
)

// A Policy says who goes first.
type Policy uint8

// The policies of the locks of the same names in package rwlock.
const (
	ReaderFirst Policy = iota
	WriterFirst
	Fair
)

// waitBit is set while the mode's queue is not empty.
func (m Mode) waitBit() int64 {
	if m == Write {
		return writersWait
	}
	return readersWait
}

// free reports whether nobody holds a lock in state s.
func free(s int64) bool { return s&writing == 0 && s < oneReader }

// admit returns the state after a newcomer enters, if it may.
func (p Policy) admit(s int64, m Mode) (next int64, ok bool) {
	var passing bool
	if m == Write {
		next, ok = s+writing, free(s)
		passing = s&(writersWait|readersWait) != 0
	} else {
		passing = s&writersWait != 0 && p != ReaderFirst
		next, ok = s+oneReader, s&writing == 0 && (!passing || p == Fair)
	}
	if passing {
		return next - onePass, ok && s&passes != 0
	}
	return next, ok
}

// nextInQueue returns the mode whose first waiter may enter now, if any, and the
// state after it has. While there are passes, that is left to the waking waiter.
func (p Policy) nextInQueue(s int64) (m Mode, next int64, ok bool) {
	switch {
	case s&(writing|passes) != 0:
		return m, s, false
	case s&writersWait != 0:
		return Write, s + writing, free(s)
	default: // under the other policies, readers are admitted as a writer leaves
		return Read, s + oneReader, s&readersWait != 0 && p == WriterFirst
	}
}
