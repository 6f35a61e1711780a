package memory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) func() store.Store {
		st := memory.New()
		return func() store.Store { return st }
	})
}

func TestSecondCrawlIsRefusedUntilTheFirstEnds(t *testing.T) {
	st := memory.New()
	first, err := st.Join(t.Context())
	require.NoError(t, err)
	_, err = st.Join(t.Context())
	require.ErrorIs(t, err, store.ErrBusy)
	require.NoError(t, first.Close())
	_, err = st.Join(t.Context())
	require.NoError(t, err)
}
