package main

import (
	"context"
	"os"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/treesem"
)

func main() {
	var mu rwlock.Fair
	freedByExit := mu.RequestLock()
	neverFreed := mu.RequestLock() // want "leaks"
	<-neverFreed.Ready()
	outlivesUs, _ := new(treesem.Node).Acquire(context.Background(), 1) // want "leaks"
	if len(os.Args) > 1 {
		return
	}
	freedByExit.Release()
	_ = outlivesUs.Release()
}
