package stabilize

// SetNode is one node of the maximal independent set algorithm of Devismes,
// Masuzawa and Tixeuil, in which a step reads only the neighbour at Cursor.
// Under a fair scheduler the dominators become the set that a greedy pass in
// ascending colour would pick. Dominators go on scanning for ever.
//
// A node with no neighbours is given itself to read.
type SetNode struct {
	Color     int // constant, and unlike every neighbour's
	Degree    int
	Dominator bool // whether the node is in the set
	Cursor    int  // a port, in 0..Degree-1
}

// Beaten reports whether the neighbour at Cursor keeps n out of the set.
func (n SetNode) Beaten(neighbor SetNode) bool {
	return neighbor.Dominator && neighbor.Color < n.Color
}

// Enabled reports whether n has a move, given the neighbour at Cursor.
func (n SetNode) Enabled(neighbor SetNode) bool {
	return n.Dominator || !n.Beaten(neighbor)
}

// Step returns n after its move, if it has one.
func (n SetNode) Step(neighbor SetNode) SetNode {
	n.Dominator = !n.Beaten(neighbor)
	if n.Dominator && n.Degree > 0 {
		n.Cursor = (n.Cursor + 1) % n.Degree
	}
	return n
}
