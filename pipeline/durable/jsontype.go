package durable

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// A typeCheck is what a type alone says about storing its values as JSON.
type typeCheck struct {
	err   error // the type has a field that is never stored
	exact bool  // every value comes back whole, if its strings are UTF-8
}

var typeChecks sync.Map // of reflect.Type to typeCheck

func checkType[T any]() typeCheck {
	t := reflect.TypeFor[T]()
	if check, ok := typeChecks.Load(t); ok {
		return check.(typeCheck)
	}
	w := typeWalk{typeCheck{exact: true}, map[typeUse]bool{}}
	root := t
	if t.Kind() == reflect.Pointer {
		root = t.Elem()
	}
	w.visit(root, typeUse{addressable: true})
	typeChecks.Store(t, w.typeCheck)
	return w.typeCheck
}

// A typeWalk visits the types that a value can contain.
type typeWalk struct {
	typeCheck
	seen map[typeUse]bool
}

// A typeUse is a type at some place within a value.
type typeUse struct {
	t           reflect.Type
	addressable bool // Marshal calls methods with pointer receivers only then
	doubtful    bool // only a value can show a loss here: the place may be nil, or methods have a say
}

func (w *typeWalk) visit(t reflect.Type, use typeUse) {
	if use.t = t; w.seen[use] || hasOwnFormat(t, use.addressable) {
		return
	}
	w.seen[use] = true
	if t.Kind() != reflect.Pointer && encodesItself(t, use.addressable) {
		w.exact = false
		return
	}
	use.doubtful = use.doubtful || decodesItself(t)
	switch t.Kind() {
	case reflect.Interface:
		w.exact = false
	case reflect.Pointer:
		w.visit(t.Elem(), typeUse{addressable: true, doubtful: true})
	case reflect.Slice:
		w.visit(t.Elem(), typeUse{addressable: true, doubtful: use.doubtful})
	case reflect.Array:
		w.visit(t.Elem(), use)
	case reflect.Map:
		w.exact = w.exact && !encodesItself(t.Key(), false) // two keys may have one text
		w.visit(t.Elem(), typeUse{doubtful: use.doubtful})
	case reflect.Struct:
		w.visitFields(t, use)
	}
}

func (w *typeWalk) visitFields(t reflect.Type, use typeUse) {
	names := map[string]bool{}
	for f := range t.Fields() {
		switch {
		case holdsNoData(t, f):
		case isStored(f):
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			name = cmp.Or(name, f.Name)
			// Of fields that have one name, at most one is stored.
			w.exact, names[name] = w.exact && !f.Anonymous && !names[name], true
			w.visit(f.Type, use)
		case use.doubtful || isProtobuf(t):
			w.exact = false
		case w.err == nil:
			w.err = fmt.Errorf("values are stored as JSON, which would lose the unexported field %s of %v; "+
				"export it, tag it `json:\"-\"`, or give the type MarshalJSON and UnmarshalJSON", f.Name, t)
		}
	}
}

// isStored reports whether package encoding/json looks at a field.
func isStored(f reflect.StructField) bool {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return f.IsExported() || f.Anonymous && t.Kind() == reflect.Struct
}

// holdsNoData reports whether a field of t is meant to be left behind.
func holdsNoData(t reflect.Type, f reflect.StructField) bool {
	switch f.Type {
	case reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex]():
		return true
	}
	return f.Tag.Get("json") == "-" || f.Name == "_" || f.Type.Size() == 0 ||
		(f.Name == "state" || f.Name == "sizeCache") && isProtobuf(t)
}

// isProtobuf recognises a generated message by a field that every one has.
func isProtobuf(t reflect.Type) bool {
	_, ok := t.FieldByName("unknownFields")
	return ok
}

// hasOwnFormat reports whether a type's own methods encode and decode all of it,
// which they are trusted to do. Those that a struct may have got by embedding know
// nothing of its other fields.
func hasOwnFormat(t reflect.Type, addressable bool) bool {
	if !encodesItself(t, addressable) || !decodesItself(t) {
		return false
	}
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			if f.Anonymous && encodesItself(f.Type, true) {
				return false
			}
		}
	}
	return true
}

func encodesItself(t reflect.Type, addressable bool) bool {
	if addressable && t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func decodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
