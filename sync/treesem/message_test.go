package treesem

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzMessage compares the methods of message with encoding/binary.
func FuzzMessage(f *testing.F) {
	for i := range binary.Size(message{}) {
		seed := make([]byte, binary.Size(message{}))
		seed[i] = 0x81
		f.Add(seed)
	}
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want message
		if len(data) != binary.Size(want) {
			require.Error(t, got.UnmarshalBinary(data))
			return
		}
		require.NoError(t, got.UnmarshalBinary(data))
		_, err := binary.Decode(data, binary.BigEndian, &want)
		require.NoError(t, err)
		require.Equal(t, want, got)

		encoded, err := got.AppendBinary(nil)
		require.NoError(t, err)
		reflected, err := binary.Append(nil, binary.BigEndian, want)
		require.NoError(t, err)
		require.Equal(t, reflected, encoded)
	})
}
