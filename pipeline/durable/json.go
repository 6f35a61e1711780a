package durable

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Package encoding/json drops two things without an error: unexported fields, and
// the bytes of a string that are not UTF-8. A queue refuses what it would lose.

var errNotUTF8 = errors.New("the value has a string that is not UTF-8, which JSON would change; use []byte")

// checkStorable fails for a struct of which JSON would store nothing.
func checkStorable(t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.Size() == 0 || slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
		return nil
	}
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler, encoding.TextMarshaler:
		return nil
	}
	return fmt.Errorf("values are stored as JSON, and %v has no exported field", t)
}

// badByte is what Marshal writes for a byte that is not UTF-8. It writes a real
// U+FFFD unescaped, so these are gone after a round trip, unlike any that the value
// itself spells so, as a json.RawMessage may.
var badByte = []byte(`\ufffd`)

func marshal[T any](value *T) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil || !bytes.Contains(data, badByte) {
		return data, err
	}
	var decoded T
	if unmarshal(data, &decoded) == nil {
		if again, err := json.Marshal(&decoded); err == nil && bytes.Count(again, badByte) < bytes.Count(data, badByte) {
			return nil, errNotUTF8
		}
	}
	return data, nil
}

// unmarshal also turns a panic of the value's own UnmarshalJSON into an error.
func unmarshal[T any](data []byte, value *T) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return json.Unmarshal(data, value)
}
