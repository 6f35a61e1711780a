package pipeline

import "slices"

// Until stops every source upstream of it, the queue of a loop included, once
// stop is closed. Every item already taken from a source is still delivered,
// partial batches too, and the sink returns nil. To abort instead, cancel the
// sink's context.
func Until[T any](s Stream[T], stop <-chan struct{}) Stream[T] {
	s.node = s.node.clone("Until")
	s.node.stops = union(s.node.stops, []<-chan struct{}{stop})
	if p := s.node.within; p != nil {
		// The loop or fork that is being declared runs the sources behind the port.
		p.stops = append(p.stops, stop)
	}
	return s
}

// union changes neither of its arguments.
func union(stops, more []<-chan struct{}) []<-chan struct{} {
	for _, stop := range more {
		if !slices.Contains(stops, stop) {
			stops = append(slices.Clip(stops), stop)
		}
	}
	return stops
}

func anyClosed(stops []<-chan struct{}) bool {
	for _, stop := range stops {
		select {
		case <-stop:
			return true
		default:
		}
	}
	return false
}
