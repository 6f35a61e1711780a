package correlate

// prefetchedSlots keeps an event from costing the size of a large filter.
const prefetchedSlots = 4

// prefetch brings into the cache what n events with these hashes will need. In a
// large table an event waits for one cache miss after another. Here the loads of one
// loop do not depend on each other, so the misses of many events overlap.
func (t *table[K]) prefetch(n int, hash func(int) uint32, sources []Source[K]) {
	if len(t.keys) <= smallTable {
		return
	}
	var found [64]int
	var hashes [len(found)]uint32
	for start := 0; start < n; start += len(found) {
		sum, rows, group := 0, found[:0], hashes[:min(n-start, len(found))]
		for i := range group {
			group[i] = hash(start + i)
		}
		for _, home := range group { // a probe often runs on into the next cache line
			sum += int(t.buckets[home&t.mask()].rowPlusOne + t.buckets[(home+7)&t.mask()].rowPlusOne)
		}
		for i := range group {
			if row := t.findByHash(group[i]); row != none {
				rows = append(rows, row)
			}
		}
		for _, row := range rows {
			cells, slots := t.state(row)
			sum += int(t.keys[row].hash) + int(cells[0].need+cells[len(cells)-1].need) + int(slots[0].serial) + int(slots[len(slots)-1].serial)
		}
		for _, row := range rows {
			_, slots := t.state(row)
			for i := range min(len(slots), prefetchedSlots) {
				sources[i].prefetch(slots[i].event)
			}
		}
		sum += t.byUse.prefetch(rows, 1)
		for _, timers := range []*timers{&t.within, &t.gap} {
			if timers.length > 0 {
				sum += timers.running.prefetch(rows, len(t.filter.roots))
				for _, row := range rows {
					sum += int(timers.due[t.timer(row, 0)]) // the next new key will write it
				}
			}
		}
		t.fetched = sum
	}
}

// prefetch loads the link of each row's first number, and its neighbours.
func (o *indexList) prefetch(rows []int, perRow int) (sum int) {
	for _, row := range rows {
		l := o.links[row*perRow+1]
		sum += int(o.links[l.prev].next + o.links[l.next].prev)
	}
	return sum
}

// load reads a boxed event. Inlined, the unused read would be dropped.
//
//go:noinline
func load[T any](boxed any) T {
	event, _ := boxed.(T)
	return event
}
