// Package api recognises the parts of Braid's API that can be misused. It goes by
// package path and shape, so that a new function of a known shape needs no entry.
package api

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

const module = "github.com/braid/braid/"

var (
	errorType  = types.Universe.Lookup("error").Type()
	endMethods = []string{"Release", "Return", "Settle"}
)

// Callee returns the declared function or method that call calls, or nil.
func Callee(info *types.Info, call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(info, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// PackageOf returns the import path of fn's package. It is empty for a nil fn.
func PackageOf(fn *types.Func) string {
	if fn == nil || fn.Pkg() == nil {
		return ""
	}
	return fn.Pkg().Path()
}

// Public reports whether Braid exports obj.
func Public(obj types.Object) bool {
	return exportedUnder(obj, "pipeline", "sync", "rwlock", "rendezvous", "crawler")
}

// InPipeline reports whether package pipeline, or one below it, exports obj.
func InPipeline(obj types.Object) bool { return exportedUnder(obj, "pipeline") }

func exportedUnder(obj types.Object, folders ...string) bool {
	if obj.Pkg() == nil || !obj.Exported() {
		return false
	}
	path, ok := strings.CutPrefix(obj.Pkg().Path(), module)
	elements := strings.Split(path, "/")
	return ok && slices.Contains(folders, elements[0]) &&
		!slices.Contains(elements, "internal") && !strings.HasSuffix(path, "_test")
}

// TypeName returns the name of the Braid type that t is or points to, or "".
func TypeName(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && Public(named.Obj()) {
		return named.Obj().Name()
	}
	return ""
}

// IsStream reports whether t is a pipeline.Stream.
func IsStream(t types.Type) bool { return TypeName(t) == "Stream" }

// IsHandle reports whether t is a Braid type whose values have to be ended.
func IsHandle(t types.Type) bool { return EndMethod(t) != "" }

// EndMethod returns the name of the method that ends a handle of type t in any
// state, or "" if t is no handle.
func EndMethod(t types.Type) string {
	if TypeName(t) == "" {
		return ""
	}
	for _, name := range endMethods {
		if m := method(t, name); m != nil && m.Signature().Params().Len() == 0 {
			return name
		}
	}
	return ""
}

// Ends reports whether the named method ends the handle that has it.
func Ends(name string) bool { return slices.Contains(endMethods, name) || name == "Commit" }

// method returns the exported method of t or *t with the given name, or nil.
func method(t types.Type, name string) *types.Func {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	m, _ := obj.(*types.Func)
	return m
}

// ReleaseMethod returns the name of the method that undoes fn, if fn takes a lock
// or units and says only by an error or a bool whether it did. Otherwise it
// returns "".
func ReleaseMethod(fn *types.Func) string {
	sig := fn.Signature()
	if !Public(fn) || sig.Recv() == nil || sig.Results().Len() != 1 {
		return ""
	}
	name := strings.NewReplacer("Try", "", "Lock", "Unlock", "Acquire", "Release").Replace(fn.Name())
	if name == strings.TrimPrefix(fn.Name(), "Try") || method(sig.Recv().Type(), name) == nil {
		return ""
	}
	return name
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return types.Identical(t, errorType) }

// isErrorFunc reports whether t is a function whose only result is an error, as
// emit and the second result of Stream.All are.
func isErrorFunc(t types.Type) bool {
	sig, ok := t.Underlying().(*types.Signature)
	return ok && sig.Results().Len() == 1 && IsError(sig.Results().At(0).Type())
}

// IsAll reports whether fn, like Stream.All, returns an iterator and a function
// that gives its error.
func IsAll(fn *types.Func) bool {
	results := fn.Signature().Results()
	return Public(fn) && results.Len() == 2 && len(iterArgs(results.At(0).Type())) == 1 && isErrorFunc(results.At(1).Type())
}

// YieldsErrors reports whether fn returns an iterator over values with errors.
func YieldsErrors(fn *types.Func) bool {
	results := fn.Signature().Results()
	if !Public(fn) || results.Len() != 1 {
		return false
	}
	args := iterArgs(results.At(0).Type())
	return len(args) == 2 && IsError(args[1])
}

// iterArgs returns the type arguments of an iter.Seq or iter.Seq2, or else nil.
func iterArgs(t types.Type) []types.Type {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != "iter" {
		return nil
	}
	return slices.Collect(named.TypeArgs().Types())
}

// EmitParam returns the position of emit among the parameters of a pipeline's
// callback of type t, or -1.
func EmitParam(t types.Type) int {
	sig, ok := t.Underlying().(*types.Signature)
	if !ok {
		return -1
	}
	return slices.IndexFunc(slices.Collect(sig.Params().Variables()), func(p *types.Var) bool { return isErrorFunc(p.Type()) })
}

// IsProcessorMethod reports whether fn helps its receiver to be a
// pipeline.Processor or pipeline.Holder. It goes by the methods' names, since a
// Processor's package need not import Braid.
func IsProcessorMethod(fn *types.Func) bool {
	methods := []string{"Item", "Deadline", "Expire", "Flush"}
	recv := fn.Signature().Recv()
	return recv != nil && slices.Contains(methods, fn.Name()) &&
		!slices.ContainsFunc(methods, func(name string) bool { return method(recv.Type(), name) == nil })
}
