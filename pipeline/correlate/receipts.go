package correlate

import "github.com/braid/braid/pipeline"

// Between calls from the pipeline, a slot has a receipt exactly if it holds a
// tracked event. A result carries a clone of each receipt in its match, so an
// event is finished once it has left every slot and its results are through.
// After an error nothing is released, because reports have been left out.
//
// After a stop, an event may lack its partner only because that was not read. So
// one that is given up or ignored then loses its receipt without a release, which
// leaves it unfinished for the next run to replay.

func isTracked(r pipeline.Receipt) bool { return r != pipeline.Receipt{} }

// keepReceipt gives r to the slots of the current row that an event is about to
// fill, and releases the receipts of the events in them.
func (k *correlators[K, O]) keepReceipt(in *input, r pipeline.Receipt) {
	if k.table.receipts == nil && !isTracked(r) || k.err != nil {
		return
	}
	receipts, kept := k.table.receiptsOf(k.row), false
	for i := range in.mentions {
		if at := &in.mentions[i]; k.machine.accepts(at) {
			if kept {
				r = r.Clone()
			}
			receipts[at.slot].Release()
			receipts[at.slot], kept = r, true
		}
	}
	if !kept && !k.stopped() {
		r.Release()
	}
}

// leaveForReplay drops the receipts of a branch of the current row, if there has
// been a stop. It reports whether that leaves every event of the branch to the replay.
func (k *correlators[K, O]) leaveForReplay(branch int) bool {
	if k.table.receipts == nil || !k.stopped() {
		return false
	}
	m, receipts := k.machine, k.table.receiptsOf(k.row)
	root := &m.nodes[m.filter.roots[branch]]
	tracked, untracked := false, false
	for i := root.slot; i < root.endSlot; i++ {
		if isTracked(receipts[i]) {
			tracked, receipts[i] = true, pipeline.Receipt{}
		} else if m.slots[i].serial != 0 {
			untracked = true
		}
	}
	return tracked && !untracked
}

// releaseReceipts releases those of the events that have left the current row.
func (k *correlators[K, O]) releaseReceipts() {
	if k.table.receipts == nil || k.err != nil {
		return
	}
	receipts := k.table.receiptsOf(k.row)
	for i := range receipts {
		if k.machine.slots[i].serial == 0 {
			receipts[i].Release()
			receipts[i] = pipeline.Receipt{}
		}
	}
}

// emitWithReceipt is the emit function that OnMatch and OnPartial get.
func (k *correlators[K, O]) emitWithReceipt(result O) error {
	if k.loneEvent.transforming {
		return k.emit(result, k.loneReceipt.Clone())
	}
	if k.table.receipts == nil {
		return k.emit(result, pipeline.Receipt{})
	}
	m, receipts := k.machine, k.table.receiptsOf(k.row)
	clones := make([]pipeline.Receipt, 0, 4)
	for _, branch := range m.due {
		root := &m.nodes[m.filter.roots[branch]]
		for i := root.slot; i < root.endSlot; i++ {
			if m.slots[i].serial != 0 {
				clones = append(clones, receipts[i].Clone())
			}
		}
	}
	return k.emit(result, pipeline.Join(clones...))
}
