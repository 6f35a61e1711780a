package pipeline

import "context"

// Distinct drops every item that equals an earlier one. It remembers them all.
func Distinct[T comparable](s Stream[T]) Stream[T] {
	return distinct(s, declare("Distinct", s.node), func(item T) T { return item })
}

// DistinctBy drops every item with the key of an earlier one. It remembers
// every key.
func DistinctBy[T any, K comparable](s Stream[T], key func(T) K) Stream[T] {
	return distinct(s, withFunc(declare("DistinctBy", s.node), key), key)
}

func distinct[T any, K comparable](s Stream[T], n *node, key func(T) K) Stream[T] {
	return newStream(n, func(st *stage, emit emitFunc[T]) error {
		seen := newSet[K]()
		return s.open(st.scope, fuse(st, func(_ context.Context, item T) (T, error) {
			if !seen.add(key(item)) {
				return item, errNoResult
			}
			return item, nil
		}, emit))
	})
}
