package correlate

import (
	"fmt"
	"math"
)

// names maps a filter's inputs, or its labels, to what is known of each.
type names[T any] struct {
	list    []string
	entries map[string]*entry[T]

	// cache spares most lookups the map, which would cost as much as all the rest
	// of an Offer. Of the names that share a slot, it has the last.
	cache [math.MaxUint8 + 1]*entry[T]
}

type entry[T any] struct {
	name  string
	value T
}

// cacheSlot is a hash that reads only two bytes of the name.
func cacheSlot(name string) uint8 {
	if name == "" {
		return 0
	}
	return name[0]*31 + name[len(name)-1] + uint8(len(name))*97
}

// add returns the value for name, which need not be new.
func (ns *names[T]) add(name string) *T {
	if value := ns.find(name); value != nil {
		return value
	}
	if ns.entries == nil {
		ns.entries = map[string]*entry[T]{}
	}
	e := &entry[T]{name: name}
	ns.list = append(ns.list, name)
	ns.entries[name], ns.cache[cacheSlot(name)] = e, e
	return &e.value
}

// find returns nil for an unknown name.
func (ns *names[T]) find(name string) *T {
	e := ns.cache[cacheSlot(name)]
	if e == nil || e.name != name {
		if e = ns.entries[name]; e == nil {
			return nil
		}
	}
	return &e.value
}

func (ns *names[T]) unknown(kind, name string) string {
	return fmt.Sprintf("correlate: unknown %s %q; the filter has %q", kind, name, ns.list)
}
