package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryOrderIsBilledOnceAndInOrder(t *testing.T) {
	var out strings.Builder
	require.NoError(t, bill(t.Context(), &out, 500))
	lines := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
	require.Len(t, lines, 500)
	for i, line := range lines {
		require.Contains(t, line, fmt.Sprintf("order %d costs", i+1))
	}
}
