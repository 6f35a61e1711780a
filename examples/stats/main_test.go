package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestTheSlowStageIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out, new(pipeline.Monitor), time.Second))
		assert.Regexp(t, `(?m)^price +4 +\d+ .*\ncharge +8 +\d+ `, out.String())
		assert.Contains(t, out.String(), "bottleneck: charge\n")
	})
}
