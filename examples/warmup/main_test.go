package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestEveryFailureIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.EqualError(t, checkAll(t.Context()), "cache: wrong password\nqueue: context deadline exceeded")
	})
}
