package main

import (
	"flag"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/exampletest"
)

func TestALoneRootAcquiresAndReleases(t *testing.T) {
	require.NoError(t, flag.CommandLine.Parse([]string{"--root", "--rounds", "2"}))
	printed := exampletest.Output(t, func() {
		synctest.Test(t, func(t *testing.T) { require.NoError(t, run(t.Context())) })
	})
	assert.Regexp(t, `^(.* acquired 2 of 3 after .*\n.* releasing\n){2}$`, printed)
}
