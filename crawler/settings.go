package crawler

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// A Setting names a field of [Config], as the command's flag for it does.
type Setting string

// A field is a setting that a store remembers, with a pointer to its value.
type field struct {
	name  Setting
	value any
}

// remembered lists the fields of c that a store keeps. None may hold a secret.
func (c *Config) remembered() []field {
	return []field{
		{"whole-site", &c.WholeSite}, {"allow-host", &c.AllowHosts}, {"include", &c.Include}, {"exclude", &c.Exclude},
		{"check", &c.Check}, {"check-external", &c.CheckExternal}, {"accept", &c.Accept},
		{"base-url", &c.BaseURL}, {"exact-files", &c.ExactFiles}, {"content", &c.Content},
		{"max-pages", &c.MaxPages}, {"max-depth", &c.MaxDepth}, {"trap-budget", &c.TrapBudget},
	}
}

func (f field) isSet() bool {
	value := reflect.ValueOf(f.value).Elem()
	return !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0)
}

// flags returns the field as it would be typed.
func (f field) flags() (flags []string) {
	value := reflect.Indirect(reflect.ValueOf(f.value).Elem())
	switch value.Kind() {
	case reflect.Bool:
		return []string{"--" + string(f.name)}
	case reflect.Int:
		return []string{fmt.Sprintf("--%s %v", f.name, value)}
	case reflect.Slice:
		for _, element := range value.Seq2() {
			flags = append(flags, fmt.Sprintf("--%s '%v'", f.name, element))
		}
		return flags
	}
	return []string{fmt.Sprintf("--%s '%v'", f.name, value)}
}

// Remembered returns the settings that a store keeps from run to run.
func Remembered() (names []Setting) {
	for _, f := range new(Config).remembered() {
		names = append(names, f.name)
	}
	return names
}

func checkForget(names []Setting) error {
	for _, name := range names {
		if !slices.Contains(Remembered(), name) {
			return fmt.Errorf("cannot forget %q: a store remembers only %v", name, Remembered())
		}
	}
	return nil
}

// settings are what a store keeps for the crawler, as JSON.
type settings struct {
	Fields map[Setting]json.RawMessage `json:"fields"` // those that are set

	// Reread means that the records were made under other settings than these, such
	// as another Content, and that no refresh has got through them since.
	Reread bool `json:"reread,omitempty"`

	// Partial means that the store has records from runs whose settings it did not keep.
	Partial bool `json:"partial,omitempty"`

	// SignedIn means that some run has had credentials.
	SignedIn bool `json:"signed_in,omitempty"`

	// Directories lists the seeds like /docs that have proved to be one. Only a
	// seed's record shows that at first, and a refresh may replace it by an error.
	Directories []string `json:"directories,omitempty"`

	Layout layout `json:"layout,omitzero"`
}

func decodeSettings(stored []byte) (s settings, err error) {
	if len(stored) > 0 {
		if err := json.Unmarshal(stored, &s); err != nil {
			return s, fmt.Errorf("the store's settings are damaged: %w", err)
		}
	}
	return s, nil
}

func (s settings) encode() []byte {
	encoded, _ := json.Marshal(s) // its fields are JSON already
	return encoded
}

// fill gives the remembered values to the fields that config neither sets nor
// forgets. It returns those as flags too.
func (s settings) fill(config Config) (_ Config, flags []string, err error) {
	for _, f := range config.remembered() {
		if value, ok := s.Fields[f.name]; ok && !f.isSet() && !slices.Contains(config.Forget, f.name) {
			reflect.ValueOf(f.value).Elem().SetZero() // an empty slice may have room that is the caller's
			if err := json.Unmarshal(value, f.value); err != nil {
				return config, nil, fmt.Errorf("the store's setting %s is damaged: %w", f.name, err)
			}
			if f.isSet() {
				flags = append(flags, f.flags()...)
			}
		}
	}
	return config, flags, nil
}

// next returns the settings that a run with config leaves in place of s. resumed
// says whether the store has had a run before.
func (s settings) next(config Config, l layout, resumed bool) settings {
	next := settings{Fields: map[Setting]json.RawMessage{}, Layout: l, Directories: s.Directories}
	for _, f := range config.remembered() {
		if f.isSet() {
			next.Fields[f.name], _ = json.Marshal(f.value) // strings, numbers and regular expressions
		}
	}
	changed := func(name Setting) bool { return !bytes.Equal(s.Fields[name], next.Fields[name]) }
	startsChecking := config.isChecking() && s.Fields["check"] == nil && s.Fields["check-external"] == nil
	rechecks := config.isChecking() && config.Refresh && changed("exclude") // which decides the malformed hrefs that a record keeps
	next.Reread = s.Reread || resumed && (startsChecking || rechecks || changed("content") || changed("accept") || changed("exact-files"))
	next.Partial = s.Partial || resumed && s.Fields == nil
	return next
}
