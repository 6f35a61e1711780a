package human_test

import (
	"testing"
	"time"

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

func TestDurationsAndRatesKeepAboutTwoDigits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 40400 * time.Microsecond: "40ms", 2540 * time.Millisecond: "2.5s", 200400 * time.Millisecond: "3m20s",
	} {
		assert.Equal(t, want, human.Duration(d))
	}
	for rate, want := range map[float64]string{0: "0", 0.26: "0.3", 1234.6: "1,235"} {
		assert.Equal(t, want, human.Rate(rate))
	}
}
