package reason_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/internal/reason"
)

func TestACauseOfFormat1ThatBlamesTheHostMakesASentence(t *testing.T) {
	const cause = "left for a later run, because of its host: "
	assert.Equal(t, "1 URL was skipped because the host was not available (connection refused)",
		reason.Sentence(1, "skipped", cause+"connection refused"))
	assert.Equal(t, "2 URLs were left for later because the host was not available (429 Too Many Requests)",
		reason.Sentence(2, "throttled", cause+"429 Too Many Requests"))
}
