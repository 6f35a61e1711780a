package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// An object is a JSON object without white space, and its top-level members.
// Decoding a whole line into a map, for the sake of three fields, would take
// most of the program's time.
type object struct {
	text    []byte
	members []member
}

// A member is two pieces of an object's text. The name keeps its quotes.
type member struct{ name, value []byte }

// parse reads a line that is neither empty nor begins with white space. It
// reuses the members, but not the text.
func (o *object) parse(line []byte) error {
	switch {
	case !utf8.Valid(line):
		return errors.New("not UTF-8")
	case line[0] != '{':
		return errors.New("not a JSON object")
	case !json.Valid(line):
		return fmt.Errorf("not one valid JSON object: %w", json.Unmarshal(line, new(json.RawMessage)))
	}
	text := make([]byte, 0, len(line))
	o.members = o.members[:0]
	depth, name, colon := 0, 1, 0 // the offsets in text are those of the current member
	for i := 0; i < len(line); i++ {
		c := line[i]
		if depth == 1 && (c == ',' || c == '}') && colon > name {
			o.members = append(o.members, member{text[name:colon], text[colon+1:]})
			name = len(text) + 1
		}
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			start := i
			i = closingQuote(line, start)
			text = append(text, line[start:i]...)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ':':
			if depth == 1 {
				colon = len(text)
			}
		}
		text = append(text, c)
	}
	o.text = text
	return nil
}

// closingQuote finds the end of the valid string that opens at start.
func closingQuote(line []byte, start int) int {
	i := start + 1
	for ; line[i] != '"'; i++ {
		if line[i] == '\\' {
			i++
		}
	}
	return i
}

// field returns the value of the last member with the name.
func (o *object) field(name string) ([]byte, error) {
	for i := len(o.members) - 1; i >= 0; i-- {
		if m := o.members[i]; string(unquote(m.name)) == name {
			return m.value, nil
		}
	}
	return nil, fmt.Errorf("no field %q", name)
}

// unquote returns the contents of a valid JSON string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return []byte(text)
}
