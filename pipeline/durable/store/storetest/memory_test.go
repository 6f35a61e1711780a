package storetest_test

import (
	"testing"

	"github.com/braid/braid/pipeline/durable/store"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

func TestMemory(t *testing.T) {
	memory := new(storetest.Memory)
	storetest.Run(t, func(*testing.T) store.Store { return memory })
}
