package cache

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCacheStaysBoundedAndKeepsWhatIsUsed(t *testing.T) {
	const entries = 10
	c := Cache[int, int]{Size: entries * (entryOverhead + 36)}
	c.Put(-1, 7, 36)
	for i := range 1000 {
		c.Put(i, i, 36)
		value, ok := c.Get(-1)
		require.True(t, ok)
		require.Equal(t, 7, value)
		require.LessOrEqual(t, len(c.young)+len(c.old), 2*entries)
	}
	_, ok := c.Get(0)
	assert.False(t, ok)

	c.Clear()
	_, ok = c.Get(-1)
	assert.False(t, ok)
}
