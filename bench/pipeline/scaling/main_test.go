package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTableHasARowForEachCountOfProcessors(t *testing.T) {
	var out strings.Builder
	require.NoError(t, printTable(t.Context(), &out, 3, 100*time.Microsecond))
	assert.Regexp(t, `processors +braid +roomy +channels +rill +conc +pond +ants\n`, out.String())
	rows := regexp.MustCompile(`(?m)^ +[123]( +\S+){7}$`).FindAllString(out.String(), -1)
	assert.Len(t, rows, 3*5, out.String())
}
