package inspect

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/braid/braid/internal/locktrace"
)

// A Report is what was held and waited for at one instant, oldest first.
type Report struct {
	Holds     []Use
	Waits     []Use
	Deadlocks []Deadlock
}

// A Use is one call's hold on a primitive, or its wait for one.
type Use struct {
	Call      string  // the package and method, such as "rwlock.RLock"
	Primitive uintptr // the address, as %p prints it
	Key       any     // in package keyed
	Units     int64   // of a semaphore, and otherwise 0

	Goroutine uint64 // that made the call, numbered as in a stack trace
	Function  string
	File      string
	Line      int
	Age       time.Duration // of the hold or the wait
}

// A Deadlock is a circle of two or more goroutines that wait for one another, and
// that no other holder can open. Only a cancellation, or a release on behalf of one
// of them, can end it.
//
// A goroutine that waits only for itself is not one, since it may have handed its
// hold to another to release. Nor are loops that are seen to hand theirs to workers.
type Deadlock struct {
	Waits []Use // of the goroutines in the circle
	Holds []Use // of theirs, that those waits are for
}

// String lists the deadlocks, holds and waits, each use on a line.
func (r Report) String() string {
	var b strings.Builder
	for _, d := range r.Deadlocks {
		b.WriteString(d.String())
	}
	list(&b, "held:\n", "\t", r.Holds)
	list(&b, "waiting:\n", "\t", r.Waits)
	if b.Len() == 0 {
		return "no holds or waits\n"
	}
	return b.String()
}

// String lists the holds and waits of the circle, each on a line.
func (d Deadlock) String() string {
	var b strings.Builder
	b.WriteString("deadlock:\n")
	list(&b, "", "\theld:    ", d.Holds)
	list(&b, "", "\twaiting: ", d.Waits)
	return b.String()
}

func list(b *strings.Builder, heading, prefix string, uses []Use) {
	if len(uses) > 0 {
		b.WriteString(heading)
	}
	for _, u := range uses {
		fmt.Fprintf(b, "%s%v\n", prefix, u)
	}
}

// String describes the use in a line, such as
//
//	keyed.Acquire("ann", 2) on 0xc000112000 for 1m3s by goroutine 18 at /app/upload.go:41
func (u Use) String() string {
	var args []string
	if u.Key != nil {
		args = append(args, formatKey(u.Key))
	}
	if u.Units > 0 {
		args = append(args, fmt.Sprint(u.Units))
	}
	precision := time.Microsecond
	if u.Age >= time.Second {
		precision = time.Millisecond
	}
	return fmt.Sprintf("%s(%s) on %#x for %v by goroutine %d at %s:%d",
		u.Call, strings.Join(args, ", "), u.Primitive, u.Age.Round(precision), u.Goroutine, u.File, u.Line)
}

func formatKey(key any) string {
	switch reflect.ValueOf(key).Kind() {
	case reflect.String:
		return fmt.Sprintf("%q", key)
	case reflect.Pointer: // what it points to is probably what the lock guards
		return fmt.Sprintf("%p", key)
	default:
		return fmt.Sprint(key)
	}
}

func newReport(records []locktrace.Record, circles [][]*locktrace.Record) (report Report) {
	now := time.Now()
	add := func(holds, waits *[]Use, r *locktrace.Record) {
		if r.State == locktrace.Held {
			*holds = append(*holds, newUse(r, now))
		} else {
			*waits = append(*waits, newUse(r, now))
		}
	}
	for i := range records {
		add(&report.Holds, &report.Waits, &records[i])
	}
	for _, circle := range circles {
		var d Deadlock
		for _, r := range circle {
			add(&d.Holds, &d.Waits, r)
		}
		report.Deadlocks = append(report.Deadlocks, d)
	}
	return report
}

func newUse(r *locktrace.Record, now time.Time) Use {
	site := callSite(r.Stack.Callers())
	u := Use{
		Call: r.Call, Primitive: reflect.ValueOf(r.Primitive).Pointer(), Key: r.Key,
		Goroutine: r.Goroutine, Function: site.Function, File: site.File, Line: site.Line,
		Age: max(now.Sub(r.Since), 0), // negative across the edge of a synctest bubble
	}
	if r.Pool.Size != nil {
		u.Units = r.Units
	}
	return u
}

// callSite returns the innermost frame that is not a primitive's own, or else
// the outermost.
func callSite(stack []uintptr) (site runtime.Frame) {
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "runtime.goexit" {
			break
		}
		if site = frame; !isPrimitive(frame.Function) {
			break
		}
	}
	return site
}

var module = strings.TrimSuffix(reflect.TypeFor[Use]().PkgPath(), "sync/inspect")

func isPrimitive(function string) bool {
	if name, ours := strings.CutPrefix(function, module); ours {
		switch pkg, _, _ := strings.Cut(name, "."); pkg {
		case "internal/locktrace", "rendezvous", "rwlock", "internal/rwcore", "internal/waitq",
			"sync/borrow", "sync/cond", "sync/keyed", "sync/semaphore", "sync/slot":
			return true
		}
	}
	return strings.HasPrefix(function, "sync.") // a sync.Cond that locks again
}
