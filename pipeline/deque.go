package pipeline

// A deque is a ring that grows. The zero value is empty.
type deque[T any] struct {
	ring      []T // its length is a power of two
	head, len int
}

// at returns the place of the i'th element, where i < d.len.
func (d *deque[T]) at(i int) *T { return &d.ring[(d.head+i)&(len(d.ring)-1)] }

// extend adds an element at the back, and returns it for the caller to fill.
// It holds whatever was left in that place.
func (d *deque[T]) extend() *T {
	if d.len == len(d.ring) {
		d.grow()
	}
	d.len++
	return d.at(d.len - 1)
}

func (d *deque[T]) pushFront(element T) {
	if d.len == len(d.ring) {
		d.grow()
	}
	d.head = (d.head - 1) & (len(d.ring) - 1)
	d.ring[d.head] = element
	d.len++
}

func (d *deque[T]) grow() {
	ring := make([]T, max(8, 2*d.len))
	n := copy(ring, d.ring[d.head:])
	copy(ring[n:], d.ring[:d.head])
	d.ring, d.head = ring, 0
}

// advance drops the front element and leaves its place as it is.
func (d *deque[T]) advance() {
	d.head = (d.head + 1) & (len(d.ring) - 1)
	d.len--
}

// pop removes the front element and clears its place.
func (d *deque[T]) pop() (front T) {
	d.popInto(&front)
	return front
}

// popInto is pop with one copy fewer.
func (d *deque[T]) popInto(front *T) {
	var zero T
	place := &d.ring[d.head]
	*front = *place
	*place = zero
	d.head = (d.head + 1) & (len(d.ring) - 1)
	d.len--
}
