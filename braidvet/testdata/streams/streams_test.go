package streams

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline"
)

func TestMistakesPanic(t *testing.T) {
	assert.Panics(t, func() { pipeline.Take(source, -1) })
	for _, mistake := range []func(){func() { _ = pipeline.Buffer(source, -1) }} {
		assert.Panics(t, mistake)
	}
	defer func() { assert.NotNil(t, recover()) }()
	pipeline.Take(source, -1)
}

func TestNeverRuns(t *testing.T) {
	t.Run("", func(*testing.T) { pipeline.Take(source, 1) })    // want "never run"
	new(sync.WaitGroup).Go(func() { pipeline.Take(source, 1) }) // want "never run"
}
