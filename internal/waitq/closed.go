package waitq

import "unsafe"

// A select locks each of its channels, closed or not. With a single closed
// channel, every processor would contend for it, whatever primitive it used.
// These are made outside any synctest bubble, so they work in all.
var closed = func() (all [61]chan struct{}) {
	for i := range all {
		all[i] = make(chan struct{})
		close(all[i])
	}
	return all
}()

// Closed returns a channel that is always ready, for a request that did not wait.
// The address of the caller's stack picks it, so goroutines seldom share one.
func Closed() <-chan struct{} {
	const smallestStack = 2 << 10
	var onStack byte
	return closed[uintptr(unsafe.Pointer(&onStack))/smallestStack%uintptr(len(closed))]
}
