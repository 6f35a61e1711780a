package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

// This file finds what one value loses as JSON. The text of each error is the path
// to the loss, such as ".Items[2].note", and then a colon and the reason.

var (
	errNotUTF8    = errors.New(": the string is not UTF-8; use []byte")
	errUnexported = errors.New(": the field is unexported")
	errChanged    = errors.New(": it comes back changed; another field of its name or a marshaler may hide it")
)

// checkRoundTrip decodes data, which is the JSON of sent, and compares the two.
func checkRoundTrip(sent reflect.Value, data []byte) error {
	got := reflect.New(sent.Type())
	if err := unmarshal(data, got.Interface()); err != nil {
		return fmt.Errorf(": %w", err)
	}
	return findLoss(sent, got.Elem())
}

// checkAlone is checkRoundTrip for a part of a value. It returns that part's JSON.
func checkAlone(sent reflect.Value) ([]byte, error) {
	data, err := json.Marshal(sent.Interface())
	if err != nil {
		return nil, fmt.Errorf(": %w", err)
	}
	return data, checkRoundTrip(sent, data)
}

// findLoss compares two values of one type. Nil and empty count as the same.
func findLoss(sent, got reflect.Value) error {
	if sent.IsZero() || hasOwnFormat(sent.Type(), sent.CanAddr()) {
		return nil
	}
	switch sent.Kind() {
	case reflect.Pointer:
		if got.IsNil() && !sent.Elem().IsZero() { // a pointer to nil is stored as null
			return errChanged
		}
		return findLoss(sent.Elem(), got.Elem())
	case reflect.Interface:
		return findLossInInterface(sent.Elem(), got.Elem())
	case reflect.Struct:
		return findLossInFields(sent, got)
	case reflect.Map:
		return findLossInMap(sent, got)
	case reflect.Slice, reflect.Array:
		if sent.Len() != got.Len() {
			return errChanged
		}
		for i := range sent.Len() {
			if err := findLoss(sent.Index(i), got.Index(i)); err != nil {
				return fmt.Errorf("[%d]%w", i, err)
			}
		}
		return nil
	}
	switch {
	case sent.Kind() != reflect.Func && sent.Equal(got):
		return nil
	case isBadString(sent):
		return errNotUTF8
	}
	return errChanged
}

func isBadString(v reflect.Value) bool {
	return v.Kind() == reflect.String && !utf8.ValidString(v.String())
}

func findLossInFields(sent, got reflect.Value) error {
	for i := range sent.NumField() {
		var err error
		switch f := sent.Type().Field(i); {
		case holdsNoData(sent.Type(), f):
		case isStored(f):
			err = findLoss(sent.Field(i), got.Field(i))
		case !sent.Field(i).IsZero() && got.Field(i).IsZero(): // an unmarshaler may have set it
			err = errUnexported
		}
		if err != nil {
			return fmt.Errorf(".%s%w", sent.Type().Field(i).Name, err)
		}
	}
	return nil
}

func findLossInMap(sent, got reflect.Value) error {
	for key, value := range sent.Seq2() {
		var err error
		switch gotValue := got.MapIndex(key); {
		case gotValue.IsValid():
			err = findLoss(value, gotValue)
		case isBadString(key):
			err = errNotUTF8
		case encodesItself(key.Type(), false) && sent.Len() == got.Len(): // a time, say, need not come back ==
			_, err = checkAlone(value)
		default:
			err = errChanged
		}
		if err != nil {
			return fmt.Errorf("[%v]%w", key, err)
		}
	}
	return nil
}

// findLossInInterface allows a value to come back in JSON's own types, provided
// that those hold all of it.
func findLossInInterface(sent, got reflect.Value) error {
	if got.IsValid() && got.Type() == sent.Type() {
		return findLoss(sent, got)
	}
	data, err := checkAlone(sent)
	if err != nil {
		return err
	}
	if !got.IsValid() && string(data) != "null" {
		return errChanged
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	for token, end := tokens.Token(); end == nil; token, end = tokens.Token() {
		if n, ok := token.(json.Number); ok && !fitsFloat(n) {
			return fmt.Errorf(": in an interface, %s comes back as a float64, which cannot hold it", n)
		}
	}
	return nil
}

// fitsFloat reports whether n is a float64: exactly if it is an integer, and else
// to the digits that tell one float64 from the next.
func fitsFloat(n json.Number) bool {
	f, _ := n.Float64()
	if !strings.ContainsAny(string(n), ".eE") {
		return strconv.FormatFloat(f, 'f', 0, 64) == string(n)
	}
	sent, _ := new(big.Rat).SetString(string(n))
	got, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
	return sent != nil && got != nil && sent.Cmp(got) == 0
}
