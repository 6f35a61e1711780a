package store

// NoDepth is the depth of a URL that no followed link has reached.
const NoDepth = -1

// CheckOnlyDepth is added to the depth of a path at its first link of
// [Result.CheckOnly]. So any path without such a link is shorter, and takes over
// whenever it is found. A [Task] has the sum, and a [Page] its two parts.
const CheckOnlyDepth = 1 << 30

// IsCheckOnly reports whether every path to t has a link of [Result.CheckOnly].
func (t Task) IsCheckOnly() bool { return t.Depth >= CheckOnlyDepth }

// SplitDepth returns the Depth and CheckOnly of a [Page], given the depth of its [Task].
func SplitDepth(depth int) (links int, checkOnly bool) {
	if depth >= CheckOnlyDepth {
		return depth - CheckOnlyDepth, true
	}
	return depth, false
}

// LinkDepth returns the depth that a record with the given depth and outcome offers a link.
func LinkDepth(depth int, outcome Outcome, checkOnly bool) int {
	if checkOnly && depth < CheckOnlyDepth {
		depth += CheckOnlyDepth
	}
	if outcome == Redirect {
		return depth
	}
	return depth + 1
}

// A LinkSet holds indexes into a record's Links, packed as a store keeps them: one
// bit each, from the lowest of the first byte. Its zero value is empty.
type LinkSet []byte

// Add puts link in the set.
func (s *LinkSet) Add(link int) {
	for len(*s) <= link/8 {
		*s = append(*s, 0)
	}
	(*s)[link/8] |= 1 << (link % 8)
}

// Has reports whether link is in the set.
func (s LinkSet) Has(link int) bool { return link/8 < len(s) && s[link/8]&(1<<(link%8)) != 0 }
