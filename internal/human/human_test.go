package human_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/human"
)

func TestCountGroupsDigitsAndAgreesInNumber(t *testing.T) {
	for n, want := range map[int]string{
		0: "0 pages", 1: "1 page", 999: "999 pages", 1000: "1,000 pages", 1_002_003: "1,002,003 pages", -123_456: "-123,456 pages",
	} {
		assert.Equal(t, want, human.Count(n, "page"))
	}
}
