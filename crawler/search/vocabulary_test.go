package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyDifferentWordsCountTowardsTheVocabulary(t *testing.T) {
	var text strings.Builder
	for i := range MaxVocabulary {
		fmt.Fprintf(&text, "w%d,", i)
	}
	full := Analyze("", text.String()+"w1")
	assert.False(t, full.Trim())

	over := Analyze("", text.String()+"w1 new w2")
	assert.True(t, over.Trim())
	assert.Equal(t, full.Lengths, over.Lengths)
	assert.Zero(t, strings.Compare(full.Body, over.Body))
}
