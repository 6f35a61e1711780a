package pgtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// verdict records the first way in which a test was ended.
type verdict struct {
	testing.TB
	ended string
}

func (v *verdict) Fatal(...any) { v.ended = "failed" }

func (v *verdict) Skip(...any) {
	if v.ended == "" {
		v.ended = "skipped"
	}
}

func TestMissingServerSkipsUnlessItIsRequired(t *testing.T) {
	defer func(usual []string) { installs = usual }(installs)
	installs = nil
	t.Setenv("PATH", t.TempDir())
	for required, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("BRAID_REQUIRE_POSTGRES", required)
		v := &verdict{TB: t}
		binaries(v)
		assert.Equal(t, want, v.ended)
	}
}
