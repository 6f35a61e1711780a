package grace_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/grace"
)

func TestExtendedContextEndsAPeriodLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		ctx, release := grace.Extend(parent)
		defer release()
		start := time.Now()
		<-ctx.Done()
		assert.Equal(t, time.Minute+grace.Period, time.Since(start))
	})
}
