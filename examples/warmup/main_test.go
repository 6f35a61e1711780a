package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/exampletest"
)

func TestEveryFailureIsReported(t *testing.T) {
	printed := exampletest.Output(t, func() { synctest.Test(t, func(*testing.T) { main() }) })
	assert.Equal(t, "not starting:\ncache: wrong password\nqueue: context deadline exceeded\n", printed)
}
