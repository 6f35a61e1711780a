package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func written(t *testing.T, input io.Reader, stop <-chan struct{}) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer file.Close()
	_, err = write(t.Context(), file, input, stop)
	require.NoError(t, err)
	got, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	return string(got)
}

func TestInputIsCopiedWhole(t *testing.T) {
	text := "one\r\n\n" + strings.Repeat("long", 20_000) + "\nunfinished"
	assert.Equal(t, text, written(t, iotest.HalfReader(strings.NewReader(text)), nil))
}

func TestStopWritesEveryLineRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := strings.Repeat("a line\n", 2345)
		input, sender := io.Pipe()
		defer sender.Close()
		stop := make(chan struct{})
		go func() {
			_, _ = io.WriteString(sender, text)
			close(stop)
		}()
		assert.Equal(t, text, written(t, input, stop))
	})
}
