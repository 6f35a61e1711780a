package durable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// badByte is what Marshal writes for a byte of a string that is not UTF-8.
var badByte = []byte(`\ufffd`)

// marshal fails for a value that would not come back whole, which package
// encoding/json does not report. Unless the value's type is exact, it tries.
func marshal[T any](value *T, exact bool) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil || exact && !bytes.Contains(data, badByte) {
		return data, err
	}
	if err := checkRoundTrip(reflect.ValueOf(value), data); err != nil {
		return nil, fmt.Errorf("JSON would not keep Value%w", err)
	}
	return data, nil
}

// unmarshal also turns a panic of the value's own UnmarshalJSON into an error.
func unmarshal(data []byte, value any) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return json.Unmarshal(data, value)
}
