package correlate

import (
	"fmt"
	"math"
)

// names numbers a filter's inputs or its labels.
type names struct {
	list    []string
	numbers map[string]int

	// guesses spares most lookups the map, which costs more than all the rest of
	// an Offer. A name's hint leads to the number of the last name with that hint.
	guesses [math.MaxUint8 + 1]uint16
}

func hint(name string) uint8 {
	if name == "" {
		return 0
	}
	return name[0]*31 + name[len(name)-1] + uint8(len(name))*97
}

// add returns the number of name, which need not be new.
func (ns *names) add(name string) int {
	if i, ok := ns.find(name); ok {
		return i
	}
	if ns.numbers == nil {
		ns.numbers = map[string]int{}
	}
	i := len(ns.list)
	ns.list = append(ns.list, name)
	ns.numbers[name], ns.guesses[hint(name)] = i, uint16(i)
	return i
}

func (ns *names) find(name string) (int, bool) {
	if i := int(ns.guesses[hint(name)]); i < len(ns.list) && ns.list[i] == name {
		return i, true
	}
	i, ok := ns.numbers[name]
	return i, ok
}

func (ns *names) unknown(kind, name string) string {
	return fmt.Sprintf("correlate: unknown %s %q; the filter has %q", kind, name, ns.list)
}
