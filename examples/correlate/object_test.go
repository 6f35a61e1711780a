package main

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzObjectAgreesWithPackageJSON(f *testing.F) {
	for _, line := range []string{
		`{}`, `{ }`, `{"":0}`, `{"a": 1, "a": 2}`, `{"\u0069d" : "x\\", "b":{"id":[1, {"c":"}, \" :"}]} ,"c":[]}`, `{"a":1}{}`, `{"a"}`, `[]`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			return
		}
		var o object
		var compact bytes.Buffer
		valid := line[0] == '{' && utf8.Valid(line) && json.Compact(&compact, line) == nil
		if require.Equal(t, valid, o.parse(line) == nil); !valid {
			return
		}
		require.Equal(t, compact.String(), string(o.text))
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(o.text, &fields))
		for name, want := range fields {
			got, err := o.field(name)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
			require.True(t, json.Valid([]byte(quote(name))))
			require.Equal(t, name, string(unquote([]byte(quote(name)))))
		}
		for _, m := range o.members {
			require.Contains(t, fields, string(unquote(m.name)))
		}
	})
}
